//! Unit expressions such as `kg*m/s^2` and `widgets/(person-week)`.

use crate::{SyntaxError, limits, span};

/// A unit expression, multiplied out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Product<'a> {
    /// Each name with its exponent. A name may hold spaces and the word `per`.
    pub factors: Vec<(&'a str, f64)>,
    /// A hyphen follows a division, as in `USD/person-year`. People mean that both ways.
    pub ambiguous: bool,
}

const HINT: &str = "Units are names joined by `*`, `/` and `^`, as in `kg*m/s^2`.";

pub fn parse(text: &str) -> Result<Product<'_>, SyntaxError> {
    let mut parser = Parser { text, rest: text, product: Product::default() };
    parser.product(0)?;
    match parser.rest.trim_start().is_empty() {
        true => Ok(parser.product),
        false => Err(parser.expected("`*` or `/`")),
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    product: Product<'a>,
}

impl Parser<'_> {
    fn product(&mut self, depth: usize) -> Result<(), SyntaxError> {
        let mut sign = 1.0;
        let mut divided = false;
        loop {
            let first = self.product.factors.len();
            divided |= self.factor(depth)?;
            let power = sign * if self.eat('^') { self.exponent()? } else { 1.0 };
            let factors = &mut self.product.factors[first..];
            factors.iter_mut().for_each(|(_, exponent)| *exponent *= power);
            if factors.iter().any(|(_, exponent)| !exponent.is_finite()) {
                return Err(self.expected("a finite exponent"));
            }
            if self.eat('/') {
                (sign, divided) = (-1.0, true);
            } else if self.eat('*') {
                sign = 1.0;
            } else if self.eat('-') {
                sign = 1.0;
                self.product.ambiguous |= divided;
            } else {
                return Ok(());
            }
        }
    }

    /// Returns whether the factor is a name that divides with `per`.
    fn factor(&mut self, depth: usize) -> Result<bool, SyntaxError> {
        if self.eat('(') {
            if depth == limits::UNIT_DEPTH {
                return Err(self.expected(&format!("at most {depth} brackets inside one another")));
            }
            self.product(depth + 1)?;
            return if self.eat(')') { Ok(false) } else { Err(self.expected("`)`")) };
        }
        self.rest = self.rest.trim_start();
        let quoted = self.rest.strip_prefix('"').and_then(|inside| Some(inside.find('"')? + 2));
        let length = quoted.or_else(|| self.rest.find(['*', '/', '-', '^', '(', ')']));
        let (name, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        if name.is_empty() {
            return Err(self.expected("a unit"));
        }
        self.rest = rest;
        self.product.factors.push((name.trim_end(), 1.0));
        Ok(name.split([' ', '_']).any(|word| word.eq_ignore_ascii_case("per")))
    }

    fn exponent(&mut self) -> Result<f64, SyntaxError> {
        if !self.eat('(') {
            return self.number();
        }
        let value = self.number()? / if self.eat('/') { self.number()? } else { 1.0 };
        if self.eat(')') { Ok(value) } else { Err(self.expected("`)`")) }
    }

    fn number(&mut self) -> Result<f64, SyntaxError> {
        let sign = if self.eat('-') { -1.0 } else { 1.0 };
        let rest = self.rest.trim_start();
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let value: f64 =
            rest[..rest.len() - after.len()].parse().map_err(|_| self.expected("a number"))?;
        self.rest = after;
        Ok(sign * value)
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest.trim_start().strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let rest = self.rest.trim_start();
        let start = if rest.is_empty() { 0 } else { self.text.len() - rest.len() };
        let message = format!("expected {what} in the units `{}`", self.text.trim());
        SyntaxError::new(span(start, self.text.len()), message, HINT)
    }
}

//! Seeded property tests of the parsers.

use fastrand::Rng;
use stockflow_syntax::{Dialect, Key, Path, equation, equation_spelling, limits, units};

fn soup(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

#[test]
fn any_name_can_be_written_in_an_equation() {
    let mut random = Rng::with_seed(4);
    for _ in 0..20_000 {
        let name = soup(
            &mut random,
            &["a", "B", "if", "9", " ", "_", "\\n", "\\", "\"", ".", "-", "(", "{", "$", "é", "'"],
            6,
        );
        let expr = equation::expression(&equation_spelling(&name), Dialect::Stella);
        assert_eq!(expr.unwrap().name(), Some(&Key::new(&name).into()), "{name}");
    }
}

#[test]
fn units_have_finite_exponents_and_limited_depth() {
    let nested = |depth| format!("{}m{}", "(".repeat(depth), ")".repeat(depth));
    let fault = |text: &str| units::parse(text).unwrap_err().message;
    assert!(fault("m^(1/0)").contains("finite") && fault("m^(0/0)").contains("finite"));
    assert!(units::parse(&nested(limits::UNIT_DEPTH)).is_ok());
    assert!(fault(&nested(limits::UNIT_DEPTH + 1)).contains("brackets inside one another"));
}

#[test]
fn a_quote_counts_for_nothing_in_a_name() {
    for name in [r#"a " b"#, r#"a b ""#, r#""\" a b""#, r#"a "b""#] {
        assert_eq!(Key::new(name).as_str(), "a_b", "{name}");
    }
}

#[test]
fn any_equation_has_a_lossless_tree_that_keeps_its_names() {
    #[rustfmt::skip]
    let pieces = [
        " a ", "1", ".", " e ", "+", "-", "^", "*", "/", "(", ")", "[", "]", ",", ";", ":", "@", "'", "\"", "\\", "{", "}",
        " IF ", " THEN ", " ELSE ", " MOD ", "≤", "é", "!",
    ];
    let mut random = Rng::with_seed(3);
    for _ in 0..50_000 {
        let text = soup(&mut random, &pieces, 10);
        let tree = equation::parse(&text, Dialect::Stella);
        assert_eq!(tree.text(), text);
        for error in tree.errors.iter().chain(&units::parse(&text).err()) {
            assert!(text.get(std::ops::Range::from(error.range)).is_some(), "{text}");
        }
        let shown = format!("{:?}", tree.expr());
        let names = equation::tokens(&text).filter(|(token, range)| {
            *token == equation::Token::Name && Path::new(&text[range.clone()]) == Path::new("a")
        });
        assert_eq!(shown.matches("Path([Key(\"a\")])").count(), names.count(), "{text}");
    }
}

#[test]
fn each_slip_is_one_error() {
    let errors = |text| -> Vec<String> {
        let errors = equation::parse(text, Dialect::Stella).errors;
        errors.into_iter().map(|error| error.message).collect()
    };
    assert_eq!(errors("birth rate of people * 2"), ["expected an operator, found `rate`"]);
    assert_eq!(errors("MAX(a; b; c)"), ["expected `,` or `)`, found `;`"]);
    assert_eq!(errors("MAX(MIN(a +"), ["expected a value after `+`"]);
    assert_eq!(
        errors("MAX(a * , b) + MIN(c d) * (e"),
        ["expected a value, found `,`", "expected `)`, found `d`", "this bracket has no `)`"]
    );
}

#[test]
fn the_dialect_ranks_mod() {
    let last_operator = |dialect| match equation::expression("7 MOD 4 * 2", dialect).unwrap().kind {
        equation::ExprKind::Chain(_, rest) => rest.last().unwrap().0.symbol(),
        other => panic!("{other:?}"),
    };
    assert_eq!([Dialect::Stella, Dialect::Specification].map(last_operator), ["MOD", "*"]);
}

//! Turns the fuzzer's bytes into names, texts, numbers and places that suit the model, or nearly.

use crate::subject::Subject;
use libfuzzer_sys::arbitrary::Unstructured;
use stockflow_fuzz::range_in;
use stockflow_items::Sort;
use stockflow_model::mentions::{Role, mentions_where};
use stockflow_model::{File, project};
use stockflow_syntax::{TextEdit, TextRange, equation_spelling};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "new", "New name", "Animals", "a.b", "\"a.b\"", "Barn.x", "a<b & \"c\"", "it's", "]]>", "a,b", "a:b", "a[b]", "a=b", "{c}",
    r"two\nlines", r"back\", "größe 🐄", "İ", "if", "TIME", "dt", "t", "abs", "pi", "self", "1", "1st", "*", "_", "", "\"\"x\"\"",
    "INIT", "UNIT x", "graph", "CAPACITY", "Top-Level Model", "\u{2003}x", "\u{feff}x",
];

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "1", "", " ", "\n", "\r\n", "+", " * ", "(", ")", "[", "]", "[*]", ",", ".", "'", "\"", "{", "}", "{QUEUE}", "<", ">", "&", "]]>",
    "\nb = 2", "\nUNITS: kg", "kg/m^2", "IF TIME > 1 THEN 2 ELSE 3", "SUM(", "SMTH1(1, 2)", "GRAPH(TIME)", "é", "\u{1}", "RK4", "top",
];

#[rustfmt::skip]
const MARKUP: &[&str] = &[
    "<!-- c -->", "<![CDATA[a]]>", "&amp;", "&#97;", "<x/>", "<eqn>1</eqn>", "<eqn/>", "<aux name=\"new\"><eqn>2</eqn></aux>",
    "<stock name='s'/>", "<inflow>new</inflow>", "<leak/>", "<leak>0.1</leak>", "<queue/>", "<conveyor><len>2</len></conveyor>",
    "<gf><xpts>0,1</xpts><ypts>1,2</ypts></gf>", "<element subscript=\"north\"><eqn>1</eqn></element>", "<units>kg</units>",
    "<dimensions><dim name=\"Region\"/></dimensions>", "<module name=\"Barn\"/>", "<group name=\"g\"/>", "<connector/>", " name=\"new\"",
];

const NUMBERS: &[f64] = &[1.0, 2.0, 0.0, -1.0, 0.25, 100.5, 1e-300, 1e15, f64::MAX, f64::MIN];

pub struct Choices<'a> {
    bytes: Unstructured<'a>,
    /// The names in the model.
    known: Vec<String>,
}

impl<'a> Choices<'a> {
    pub fn new(bytes: Unstructured<'a>) -> Choices<'a> {
        Choices { bytes, known: Vec::new() }
    }

    pub fn learn(&mut self, subject: &Subject) {
        let all = mentions_where(&subject.db, subject.root, |_| true).into_iter();
        let declared = all.filter(|mention| {
            mention.role == Role::Declaration && mention.item.sort != Sort::Variable
        });
        self.known =
            declared.map(|own| own.symbol.key().to_string()).chain(subject.names()).collect();
    }

    pub fn is_spent(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.bytes.choose_index(count).unwrap_or(0)
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn one<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())]
    }

    /// Mostly nothing, since one bad field refuses a whole operation.
    pub fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.below(5) == 4).then(|| make(self))
    }

    pub fn few<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.one(&[1, 2, 2, 3, 0])).map(|_| make(self)).collect()
    }

    /// Only those that JSON can hold.
    pub fn number(&mut self) -> f64 {
        self.one(NUMBERS)
    }

    fn raw(&mut self) -> String {
        let length = self.below(12).min(self.bytes.len());
        String::from_utf8_lossy(self.bytes.bytes(length).unwrap_or_default()).into()
    }

    pub fn known(&mut self) -> String {
        let at = self.below(self.known.len() + 2);
        self.known.get(at).cloned().unwrap_or_else(|| self.one(NAMES).into())
    }

    pub fn name(&mut self) -> String {
        match self.below(6) {
            0..3 => self.one(NAMES).into(),
            3 => self.known(),
            4 => self.known() + self.one(&[".", "'", " "]) + self.one(NAMES),
            _ => self.raw(),
        }
    }

    pub fn text(&mut self) -> String {
        let piece = |own: &mut Self| match own.below(6) {
            0..3 => own.one(TEXTS).into(),
            3 => own.known(),
            4 => equation_spelling(&own.name()),
            _ => own.raw(),
        };
        self.few(piece).concat()
    }

    pub fn file(&mut self, subject: &Subject) -> File {
        let files = project(&subject.db, subject.root).files.iter().copied();
        let readable: Vec<File> = files.filter(|own| own.document(&subject.db).is_some()).collect();
        self.maybe(|own| own.one(&readable)).unwrap_or(subject.root)
    }

    /// Half start where a value does.
    pub fn range(&mut self, text: &str) -> TextRange {
        let mut start = self.below(1 << 16) % (text.len() + 1);
        if self.flag() {
            start += text.as_bytes()[start..]
                .iter()
                .position(|byte| b">\"=".contains(byte))
                .map_or(0, |at| at + 1);
        }
        range_in(text, start, self.one(&[0, 0, 0, 1, 2, 4, 9, 40]))
    }

    pub fn keystroke(&mut self, text: &str) -> TextEdit {
        let range = self.range(text);
        TextEdit::new(range, if self.below(3) == 0 { self.one(MARKUP).into() } else { self.text() })
    }
}

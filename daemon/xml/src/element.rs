//! Reading elements. Names are compared without their prefix, since tools bind prefixes freely.

use super::{CDATA, END_TAG, RUN, TEXT, text};
use quick_xml::events::attributes::{Attribute, Attributes};
use rowan::{GreenNode, GreenNodeData, NodeOrToken};
use std::borrow::Cow;
use stockflow_syntax::{TextEdit, TextRange, TextSize, span};

const CDATA_START: &str = "<![CDATA[";
const CDATA_END: &str = "]]>";

/// An element cut loose from its place in the file, so that edits elsewhere leave it equal.
#[derive(Clone, Debug, Eq)]
pub struct Subtree(GreenNode);

impl PartialEq for Subtree {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<GreenNodeData>(&*self.0, &*other.0) || self.0 == other.0
    }
}

impl Subtree {
    /// Whether it is that very element, and not only an equal one.
    pub fn is(&self, element: Element<'_>) -> bool {
        std::ptr::eq::<GreenNodeData>(&*self.0, element.node)
    }

    /// The element as it is when it starts at an offset.
    pub fn at(&self, start: TextSize) -> Element<'_> {
        Element::new(&self.0, start)
    }
}

/// A run of plain text or one entity: where it is written, and its length once decoded.
pub type Stretch = (TextRange, TextSize);

/// An element at its place in a document.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    node: &'a GreenNodeData,
    start: TextSize,
}

impl<'a> Element<'a> {
    pub(super) fn new(node: &'a GreenNodeData, start: TextSize) -> Self {
        Element { node, start }
    }

    pub fn subtree(self) -> Subtree {
        Subtree(self.node.to_owned())
    }

    pub fn range(self) -> TextRange {
        TextRange::at(self.start, self.node.text_len())
    }

    /// The start tag as it is written, attributes included.
    pub fn tag(self) -> &'a str {
        self.node.children().next().and_then(NodeOrToken::into_token).map_or("", |tag| tag.text())
    }

    pub fn tag_range(self) -> TextRange {
        TextRange::at(self.start, TextSize::of(self.tag()))
    }

    pub fn name(self) -> &'a str {
        local_name(tag_name(self.tag()))
    }

    pub fn children(self) -> impl Iterator<Item = Element<'a>> {
        self.pieces().filter_map(|(start, piece)| Some(Element::new(piece.into_node()?, start)))
    }

    /// The stretches that the children of `<variables>` fall into. An edit leaves all but one equal.
    ///
    /// Each has only children.
    pub fn runs(self) -> impl Iterator<Item = Element<'a>> {
        let mut end = self.start;
        self.node.children().filter_map(move |piece| {
            end += piece.text_len();
            Some(Element::new(piece.into_node()?, end - piece.text_len()))
        })
    }

    pub fn children_named(self, name: &str) -> impl Iterator<Item = Element<'a>> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Element<'a>> {
        self.children_named(name).next()
    }

    /// Visits the elements below this one in file order, entering those for which `visit` is true.
    pub fn walk(self, visit: &mut impl FnMut(Element<'a>) -> bool) {
        for child in self.children() {
            if visit(child) {
                child.walk(visit);
            }
        }
    }

    pub fn attribute(self, name: &str) -> Option<Cow<'a, str>> {
        self.raw_attribute(name).map(text::decode)
    }

    /// The range of an attribute's value, inside its quotes.
    pub fn attribute_range(self, name: &str) -> Option<TextRange> {
        let value = self.raw_attribute(name)?;
        let offset = value.as_ptr() as usize - self.tag().as_ptr() as usize;
        Some(span(offset, offset + value.len()) + self.start)
    }

    /// What is between the tags. `None` if the element closes itself.
    pub fn content_range(self) -> Option<TextRange> {
        let end_tag = self.node.children().next_back().filter(|last| last.kind() == END_TAG);
        let end = self.range().end() - end_tag.map_or(0.into(), |tag| tag.text_len());
        (!self.tag().ends_with("/>")).then(|| TextRange::new(self.tag_range().end(), end))
    }

    /// Text as it must be written at an offset, which is in an attribute, character data or CDATA.
    pub fn escape_at(self, offset: TextSize, new: &str) -> String {
        let is_cdata = |(start, raw, escaped): (TextSize, &str, bool)| {
            !escaped && TextRange::at(start, TextSize::of(raw)).contains_inclusive(offset)
        };
        if self.tag_range().contains(offset) {
            let escaped = text::escape_attribute(new);
            if self.tag().contains('\'') { escaped.replace('\'', "&apos;") } else { escaped }
        } else if self.text_pieces().any(is_cdata) {
            new.replace("]]>", "]]]]><![CDATA[>")
        } else {
            text::escape_text(new).into_owned()
        }
    }

    /// Puts new text in place of a part of an attribute or of the text. Any markup within it stays.
    pub fn replace(self, range: TextRange, new: &str) -> TextEdit {
        let mut text = self.escape_at(range.start(), new);
        let mut keep = |start: TextSize, markup: &str| {
            if range.contains_range(TextRange::at(start, TextSize::of(markup))) {
                text.push_str(markup);
            }
        };
        let near = self.pieces().take_while(|&(start, _)| start < range.end());
        for (start, piece) in
            near.filter(|(start, piece)| *start + piece.text_len() > range.start())
        {
            match piece.kind() {
                TEXT => {}
                CDATA => {
                    keep(start, CDATA_START);
                    keep(start + piece.text_len() - TextSize::of(CDATA_END), CDATA_END);
                }
                _ => keep(start, &piece.to_string()),
            }
        }
        TextEdit::new(range, text)
    }

    /// Whether an attribute is `true` or `false`, if it is either.
    pub fn flag(self, name: &str) -> Option<bool> {
        self.raw_attribute(name)?.trim().to_ascii_lowercase().parse().ok()
    }

    /// Each attribute's name, without its prefix, and its value.
    pub fn attributes(self) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
        self.raw_attributes().map(|(name, value)| (local_name(name), text::decode(value)))
    }

    fn raw_attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let tag = self.tag();
        let inside = tag.get(1..).unwrap_or_default().trim_end_matches(['>', '/']);
        let mut attributes = Attributes::new(inside, tag_name(tag).len());
        attributes.with_checks(false);
        attributes.map_while(|attribute| match attribute.ok()? {
            Attribute { key, value: Cow::Borrowed(value) } => Some((key.0, value)),
            _ => None,
        })
    }

    /// An attribute with a prefix counts only where there is none without.
    fn raw_attribute(self, name: &str) -> Option<&'a str> {
        let mut prefixed = None;
        for (written, value) in self.raw_attributes() {
            if written == name {
                return Some(value);
            } else if local_name(written) == name {
                prefixed.get_or_insert(value);
            }
        }
        prefixed
    }

    /// The element's own character data, with entities and CDATA decoded.
    pub fn text(self) -> Cow<'a, str> {
        let mut all = Cow::Borrowed("");
        for (_, raw, escaped) in self.text_pieces() {
            let piece = if escaped { text::decode(raw) } else { raw.into() };
            if all.is_empty() {
                all = piece;
            } else {
                all.to_mut().push_str(&piece);
            }
        }
        all
    }

    /// Where the value of an attribute, or else the text, is written. There is at least one.
    pub fn stretches(self, attribute: Option<&str>) -> Vec<Stretch> {
        let mut stretches = Vec::new();
        let mut add = |mut start: TextSize, raw: &str, has_entities: bool| {
            let mut push = |written: &str, meant: &str| {
                let range = TextRange::at(start, TextSize::of(written));
                stretches.push((range, TextSize::of(meant)));
                start = range.end();
            };
            if has_entities { text::parts(raw, push) } else { push(raw, raw) }
        };
        match attribute.map(|name| self.attribute_range(name).zip(self.raw_attribute(name))) {
            Some(Some((range, raw))) => add(range.start(), raw, true),
            Some(None) => {}
            None => self.text_pieces().for_each(|(start, raw, escaped)| add(start, raw, escaped)),
        }
        if stretches.is_empty() {
            stretches.push((TextRange::empty(self.tag_range().end()), 0.into()));
        }
        stretches
    }

    /// Each run of character data: its offset, its raw text, and whether entities count in it.
    fn text_pieces(self) -> impl Iterator<Item = (TextSize, &'a str, bool)> {
        self.pieces().filter_map(|(start, piece)| {
            let raw = piece.into_token()?.text();
            match piece.kind() {
                TEXT => Some((start, raw, true)),
                CDATA => {
                    let inside = raw.get(CDATA_START.len()..)?.strip_suffix(CDATA_END)?;
                    Some((start + TextSize::of(CDATA_START), inside, false))
                }
                _ => None,
            }
        })
    }

    /// The children, seen through any runs, each with its offset.
    fn pieces(self) -> impl Iterator<Item = (TextSize, Piece<'a>)> {
        let mut end = self.start;
        let mut children = self.node.children();
        let mut outer = None;
        std::iter::from_fn(move || {
            loop {
                match children.next() {
                    Some(NodeOrToken::Node(run)) if run.kind() == RUN => {
                        outer = Some(std::mem::replace(&mut children, run.children()));
                    }
                    Some(piece) => {
                        end += piece.text_len();
                        return Some((end - piece.text_len(), piece));
                    }
                    None => children = outer.take()?,
                }
            }
        })
    }
}

type Piece<'a> = NodeOrToken<&'a GreenNodeData, &'a rowan::GreenTokenData>;

/// The name in a start or end tag, finished or not.
pub(super) fn tag_name(tag: &str) -> &str {
    let rest = tag.strip_prefix("</").or(tag.strip_prefix('<')).unwrap_or(tag);
    let end = rest.bytes().position(|byte| byte <= b' ' || byte == b'>' || byte == b'/');
    &rest[..end.unwrap_or(rest.len())]
}

pub(super) fn local_name(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

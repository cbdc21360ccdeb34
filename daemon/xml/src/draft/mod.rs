//! A document that can be changed as a tree, and then gives the least edits that do so to its text.
//!
//! Only the elements that are looked at are copied, so a small change to a large file is cheap.

mod write;

use super::{Document, Element};
use std::borrow::Cow;
use std::ops::Range;
use stockflow_syntax::{TextSize, plain_line_ends};

/// The prefixes that are written here, with the attributes that declare them.
const NAMESPACES: [(&str, &str, &str); 2] = [
    ("isee:", "xmlns:isee", "http://iseesystems.com/XMILE"),
    ("stockflow:", "xmlns:stockflow", "urn:stockflow"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);

pub struct Draft<'a> {
    document: &'a Document,
    entries: Vec<Entry<'a>>,
}

#[derive(Default)]
struct Entry<'a> {
    /// `None` for a new element.
    source: Option<Element<'a>>,
    tag: &'a str,
    /// Those that differ from the source's. `None` removes one.
    attributes: Vec<(&'static str, Option<String>)>,
    text: Option<String>,
    /// `None` until they are looked at. Removed ones stay in the list.
    children: Option<Vec<Node>>,
    /// The entries of the source's children, in file order.
    originals: Range<usize>,
    parent: Option<Node>,
    is_removed: bool,
}

impl<'a> Draft<'a> {
    pub const ROOT: Node = Node(0);

    /// `None` if the XML is malformed, since nobody could tell then where an element ends.
    pub fn new(document: &'a Document) -> Option<Draft<'a>> {
        let root = document.root().filter(|_| document.errors().is_empty())?;
        let entry = Entry { source: Some(root), tag: root.name(), ..Entry::default() };
        Some(Draft { document, entries: vec![entry] })
    }

    fn entry(&self, node: Node) -> &Entry<'a> {
        &self.entries[node.0 as usize]
    }

    fn entry_mut(&mut self, node: Node) -> &mut Entry<'a> {
        &mut self.entries[node.0 as usize]
    }

    fn push(&mut self, entry: Entry<'a>) -> Node {
        self.entries.push(entry);
        Node(self.entries.len() as u32 - 1)
    }

    fn expand(&mut self, node: Node) -> &[Node] {
        if self.entry(node).children.is_none() {
            let first = self.entries.len();
            let sources = self.entry(node).source.into_iter().flat_map(Element::children);
            let copy = |child: Element<'a>| {
                let source = Some(child);
                let parent = Some(node);
                self.push(Entry { source, tag: child.name(), parent, ..Entry::default() })
            };
            self.entry_mut(node).children = Some(sources.map(copy).collect());
            self.entry_mut(node).originals = first..self.entries.len();
        }
        self.entry(node).children.as_deref().unwrap_or_default()
    }

    pub fn tag(&self, node: Node) -> &'a str {
        self.entry(node).tag
    }

    pub fn parent(&self, node: Node) -> Option<Node> {
        self.entry(node).parent
    }

    pub fn children(&mut self, node: Node) -> Vec<Node> {
        let mut children = self.expand(node).to_vec();
        children.retain(|&child| !self.entry(child).is_removed);
        children
    }

    pub fn children_named(&mut self, node: Node, tag: &str) -> Vec<Node> {
        let mut children = self.children(node);
        children.retain(|&child| self.tag(child) == tag);
        children
    }

    pub fn child(&mut self, node: Node, tag: &str) -> Option<Node> {
        self.expand(node);
        let children = self.entry(node).children.iter().flatten();
        children.copied().find(|&child| self.tag(child) == tag && !self.entry(child).is_removed)
    }

    /// The innermost element of the original text at an offset.
    pub fn at(&mut self, offset: TextSize) -> Node {
        let mut node = Draft::ROOT;
        loop {
            self.expand(node);
            let originals = self.entry(node).originals.clone();
            let range = |entry: &Entry<'_>| entry.source.map(Element::range).unwrap_or_default();
            let children = &self.entries[originals.clone()];
            let next = children.partition_point(|child| range(child).end() <= offset);
            if !children.get(next).is_some_and(|child| range(child).contains(offset)) {
                return node;
            }
            node = Node((originals.start + next) as u32);
        }
    }

    fn declare_prefix(&mut self, name: &str) {
        for (prefix, attribute, namespace) in NAMESPACES {
            if name.starts_with(prefix) && self.attribute(Draft::ROOT, attribute).is_none() {
                self.set_attribute(Draft::ROOT, attribute, namespace);
            }
        }
    }

    /// `name` may have a prefix, which counts only when the attribute is added.
    pub fn attribute(&self, node: Node, name: &str) -> Option<Cow<'_, str>> {
        let entry = self.entry(node);
        match entry.attributes.iter().find(|(key, _)| *key == name) {
            Some((_, value)) => value.as_deref().map(Cow::Borrowed),
            None => entry.source?.attribute(super::element::local_name(name)),
        }
    }

    pub fn number(&self, node: Node, attribute: &str) -> Option<f64> {
        self.attribute(node, attribute)?.trim().parse().ok()
    }

    /// Without the space around it.
    pub fn text(&self, node: Node) -> String {
        let Entry { text, source, .. } = self.entry(node);
        let original = || source.map(|source| plain_line_ends(source.text().trim()));
        text.clone().or_else(original).unwrap_or_default()
    }

    pub fn child_text(&mut self, node: Node, tag: &str) -> Option<String> {
        self.child(node, tag).map(|child| self.text(child))
    }

    pub fn set_attribute(&mut self, node: Node, name: &'static str, value: impl ToString) {
        self.put_attribute(node, name, Some(value.to_string()));
    }

    pub fn put_attribute(&mut self, node: Node, name: &'static str, value: Option<String>) {
        if value.is_some() && name.contains(':') && self.attribute(node, name).is_none() {
            self.declare_prefix(name);
        }
        let attributes = &mut self.entry_mut(node).attributes;
        match attributes.iter_mut().find(|(key, _)| *key == name) {
            Some((_, held)) => *held = value,
            None => attributes.push((name, value)),
        }
    }

    pub fn set_text(&mut self, node: Node, text: &str) {
        let text = plain_line_ends(text.trim());
        if text != self.text(node) {
            self.entry_mut(node).text = Some(text);
        }
    }

    pub fn remove(&mut self, node: Node) {
        self.entry_mut(node).is_removed = true;
    }

    pub fn is_removed(&self, node: Node) -> bool {
        std::iter::successors(Some(node), |&node| self.parent(node))
            .any(|node| self.entry(node).is_removed)
    }

    pub fn remove_children(&mut self, node: Node, tag: &str) {
        self.children_named(node, tag).into_iter().for_each(|child| self.remove(child));
    }

    /// Adds an element after the last sibling that `order` puts no later, or else at the start.
    /// With a tag that is not in `order`, it goes last.
    pub fn insert(&mut self, parent: Node, tag: &'a str, order: &[&str]) -> Node {
        self.expand(parent);
        self.declare_prefix(tag);
        let node = self.push(Entry { tag, parent: Some(parent), ..Entry::default() });
        let mut siblings = self.entry_mut(parent).children.take().unwrap_or_default();
        let place = order.iter().position(|listed| *listed == tag).map_or(siblings.len(), |rank| {
            let is_earlier = |&sibling: &Node| order[..=rank].contains(&self.tag(sibling));
            siblings.iter().rposition(is_earlier).map_or(0, |at| at + 1)
        });
        siblings.insert(place, node);
        self.entry_mut(parent).children = Some(siblings);
        node
    }

    /// The first child with a tag, which is added if there is none.
    pub fn ensure(&mut self, parent: Node, tag: &'a str, order: &[&str]) -> Node {
        self.child(parent, tag).unwrap_or_else(|| self.insert(parent, tag, order))
    }

    /// Gives a child some text. No text removes the child.
    pub fn set_child_text(&mut self, parent: Node, tag: &'a str, text: &str, order: &[&str]) {
        if text.trim().is_empty() {
            if self.child_text(parent, tag).is_some_and(|old| !old.is_empty()) {
                self.remove_children(parent, tag);
            }
        } else {
            let child = self.ensure(parent, tag, order);
            self.set_text(child, text);
        }
    }

    /// Changes what an element is, and keeps all that is in it.
    pub fn set_tag(&mut self, node: Node, tag: &'a str) {
        self.entry_mut(node).tag = tag;
    }
}

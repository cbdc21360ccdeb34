//! Any bytes give a lossless tree, which agrees with another parser's and survives edits.

#![no_main]

use stockflow_fuzz::{assert_explained, assert_within, file_and_edits, read_and_edit};
use stockflow_items::{ItemMap, Part, Span};
use stockflow_syntax::{Charset, TextEdit, TextSize, span};
use stockflow_xml::{Document, Element, declared_encoding};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read_and_edit("m.stmx", data);
    let (bytes, edits) = file_and_edits(data);
    let mut document = Document::parse(Charset::decode(bytes, declared_encoding(bytes)).0);
    check(&document);
    for edit in edits {
        let old = document.clone();
        let edits = [edit(old.text())];
        document.apply(&edits);
        let mut fresh = Document::parse(document.text().into());
        assert!(document == fresh, "{edits:?} on {:?} is not as if parsed afresh", old.text());
        let least = [TextEdit::between(old.text(), fresh.text())];
        assert_eq!(TextEdit::apply(&least, old.text()), fresh.text());
        fresh.apply(&TextEdit::inverse(&edits, old.text()));
        assert!(fresh == old, "undoing {edits:?} does not restore {:?}", old.text());
    }
});

fn check(document: &Document) {
    let text = document.text();
    assert_eq!(document.tree_text(), text);
    document.errors().iter().for_each(|error| assert_explained(text, error));
    let Some(root) = document.root() else { return };
    check_ranges(text, root);
    root.walk(&mut |element| {
        check_ranges(text, element);
        true
    });
    // XML itself has no limit on depth, and would let one variable stand inside another.
    let is_our_rule =
        |message: &str| message.contains("nested") || message.contains("never closed");
    if !document.errors().iter().any(|error| is_our_rule(&error.message))
        && let Ok(theirs) = roxmltree::Document::parse(text)
    {
        assert_eq!(document.errors(), [], "{text:?} is well formed");
        compare(root, theirs.root_element());
    }
}

fn check_ranges(text: &str, element: Element<'_>) {
    assert_within(text, element.range());
    assert_eq!(&text[element.tag_range()], element.tag());
    element.content_range().inspect(|&range| assert_within(text, range));
    let whole = |attribute| Span {
        part: Part::Name,
        range: element.range(),
        stretches: element.stretches(attribute).into(),
    };
    if let Some((value, range)) = element.attribute("name").zip(element.attribute_range("name")) {
        assert_eq!(unescape(&text[range]), value);
        assert_eq!(whole(Some("name")).locate(span(0, value.len())), range);
    }
    let decoded = element.text();
    let map = ItemMap::new(element.range(), vec![whole(None)], Vec::new());
    for (at, c) in decoded.char_indices().take(3).chain(decoded.char_indices().next_back()) {
        let part = span(at, at + c.len_utf8());
        let range = map.range(Part::Name.at(part));
        assert_eq!(unescape(&text[range]), decoded[part]);
        assert_eq!(map.part_at(range.start()), Some((Part::Name, TextSize::new(at as u32))));
    }
}

/// Decodes the entities of a text that has no markup.
fn unescape(raw: &str) -> String {
    let wrapped = Document::parse(format!("<a>{}</a>", raw.replace('<', "&lt;")));
    wrapped.root().unwrap().text().into()
}

fn compare(ours: Element<'_>, theirs: roxmltree::Node<'_, '_>) {
    // We leave line ends and tabs as they are written.
    let solid = |text: &str| text.replace(['\r', '\n', '\t', ' '], "");
    assert_eq!(ours.name(), theirs.tag_name().name());
    assert_eq!(std::ops::Range::from(ours.range()), theirs.range());
    let text = theirs.children().filter(|own| own.is_text()).filter_map(|own| own.text());
    assert_eq!(solid(&ours.text()), solid(&text.collect::<String>()));
    for attribute in theirs.attributes().filter(|own| own.namespace().is_none()) {
        let value = ours.attribute(attribute.name());
        assert_eq!(value.as_deref().map(solid), Some(solid(attribute.value())), "{}", ours.tag());
    }
    let children: Vec<_> = theirs.children().filter(|own| own.is_element()).collect();
    assert_eq!(ours.children().count(), children.len());
    ours.children().zip(children).for_each(|(ours, theirs)| compare(ours, theirs));
}

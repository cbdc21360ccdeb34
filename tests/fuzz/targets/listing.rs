//! Any text gives items whose places map back to it, however it is edited, and that XMILE can hold.

#![no_main]

use std::path::Path;
use stockflow_formats::{Document, new_file};
use stockflow_items::{Definition, ModelEdit};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let listing = stockflow_fuzz::read_and_edit("m.eqn", data);
    let mut xmile = Document::new(Path::new("m.stmx"), new_file("m", "0").unwrap());
    let mut edit = ModelEdit::new(xmile.items());
    for variable in listing.items().models.iter().flat_map(|model| model.variables.iter()) {
        edit.add(Some(0), Definition::clone(variable));
    }
    // It is refused if it has control characters.
    if let Ok(edits) = xmile.write(&edit) {
        xmile.apply(&edits);
        assert_eq!(xmile.errors(), [], "{}", xmile.text());
        assert_eq!(roxmltree::Document::parse(xmile.text()).err(), None, "{}", xmile.text());
    }
});

//! What an editor asks and offers at any place.

use crate::choices::Choices;
use crate::subject::Subject;
use crate::trace;
use stockflow_fuzz::assert_within;
use stockflow_ide::features::{ActionKind, Analysis, Item, Place};
use stockflow_model::diagnostics;
use stockflow_syntax::{TextRange, TextSize};

pub fn ask(subject: &Subject, choices: &mut Choices<'_>) {
    let (db, file) = (&subject.db, choices.file(subject));
    let (text, analysis) = (file.text(db), Analysis { db, root: subject.root, file });
    let here = |range| assert_within(text, range);
    let there = |place: Place| assert_within(place.file.text(db), place.range);
    let item = |item: &Item| [item.place, item.name_place()].into_iter().for_each(there);
    let whole = TextRange::up_to(TextSize::of(text));
    for outer in analysis.outline() {
        outer.children.iter().chain([&outer]).for_each(item);
    }
    analysis.search(&choices.name(), 5).iter().for_each(|(found, _)| item(found));
    analysis.folds().into_iter().for_each(here);
    analysis.highlights(whole).iter().for_each(|highlight| here(highlight.range));
    analysis.hints(whole).iter().for_each(|hint| here(TextRange::empty(hint.offset)));
    let start = usize::from(choices.range(text).start());
    for (at, _) in text[start..].char_indices().chain([(text.len() - start, ' ')]).take(6) {
        let offset = TextSize::new((start + at) as u32);
        trace!("ask at {offset:?}");
        analysis.hover(offset).inspect(|hover| here(hover.range));
        analysis.completions(offset).inspect(|completions| here(completions.range));
        analysis.signature(offset).inspect(|signature| assert!(!signature.label.is_empty()));
        analysis.prepare_rename(offset).inspect(|&(range, _)| here(range));
        analysis.definitions(offset).into_iter().for_each(there);
        analysis.references(offset).iter().for_each(|reference| there(reference.place));
        let links = analysis.causes(offset).into_iter().chain(analysis.uses(offset));
        links.for_each(|link| item(&link.item));
    }
}

/// Takes a quick fix or a refactoring.
pub fn act(subject: &mut Subject, choices: &mut Choices<'_>) {
    let (db, root, was_sound) = (&subject.db, subject.root, subject.meaning().is_some());
    let (problems, file) = (diagnostics(db, root), choices.file(subject));
    let (file, range) = match problems.get(choices.below(2 * problems.len())) {
        Some(problem) => (problem.file, problem.range),
        None => (file, choices.range(file.text(db))),
    };
    let actions = Analysis { db, root, file }.actions(range);
    let nth = choices.below(actions.len());
    let Some((title, kind, change)) =
        actions.into_iter().nth(nth).map(|action| (action.title, action.kind, action.change))
    else {
        return;
    };
    trace!("{title}");
    let is_refactoring = kind != ActionKind::Fix;
    // In a listing, taking a suggested name may define something twice, which is an error of syntax.
    if !is_refactoring
        && file.document(db).is_some_and(|document| document.format().shows_equations())
    {
        return subject.apply(change);
    }
    subject.accept(Ok(change));
    assert!(!(was_sound && is_refactoring) || subject.meaning().is_some(), "{}", subject.story());
}

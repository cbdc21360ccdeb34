//! The operations that commands are made of.

use crate::choices::Choices;
use crate::subject::{Subject, solid};
use crate::trace;
use std::fmt::Debug;
use stockflow_ide::Result;
use stockflow_ide::edit::*;
use stockflow_items::Kind;
use stockflow_model::Names;

/// What an operation may do to the model's list of variables.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Effect {
    Keeps,
    Adds,
    Any,
}

/// One operation, or several that add things, as commands take them.
pub fn batch(subject: &mut Subject, choices: &mut Choices<'_>) {
    let (mut before, mut editor) = (subject.names(), Editor::new(&subject.db, subject.root));
    let was_sound = subject.meaning().is_some();
    let effect = if choices.below(4) == 0 {
        let effects = choices.few(|choices| add(&mut editor, choices));
        effects
            .into_iter()
            .try_fold(Effect::Keeps, |most, own| own.map(|own| if own > most { own } else { most }))
    } else {
        change(&mut editor, choices)
    };
    let accepted = subject.accept(effect.clone().and_then(|_| editor.finish()));
    let mut after = subject.names();
    [&mut before, &mut after].into_iter().for_each(|names| names.sort());
    let is_as_asked = match effect {
        Ok(Effect::Any) if accepted => true,
        Ok(Effect::Adds) if accepted => before.iter().all(|name| after.contains(name)),
        _ => before == after,
    };
    assert!(!was_sound || is_as_asked, "{before:?} became {after:?}: {}", subject.story());
}

/// Text stays text: what is written is what the model then holds.
pub fn write_and_read(subject: &mut Subject, choices: &mut Choices<'_>) {
    let (name, doc, units) = shown((choices.known(), choices.text(), choices.text()));
    let find = |subject: &Subject| {
        let names = Names::new(&subject.db, subject.root);
        let id = names.variable(&name)?;
        let variable = names.assembly.definition(&subject.db, id);
        Some((variable.kind, [solid(&variable.doc), solid(&variable.units)]))
    };
    let Some((kind, _)) = find(subject).filter(|_| subject.meaning().is_some()) else { return };
    let wanted = [solid(&doc), solid(&units)];
    let spec = VariableSpec {
        name: name.clone(),
        doc: Some(doc),
        units: Some(Expression(units)),
        ..VariableSpec::default()
    };
    let mut editor = Editor::new(&subject.db, subject.root);
    if subject.accept(editor.update_variable(kind, &spec).and_then(|()| editor.finish())) {
        assert_eq!(find(subject), Some((kind, wanted)), "{}", subject.story());
    }
}

fn shown<T: Debug>(argument: T) -> T {
    trace!("{argument:?}");
    argument
}

fn add(editor: &mut Editor<'_>, choices: &mut Choices<'_>) -> Result<Effect> {
    match choices.below(5) {
        0 => {
            let ends = ConnectorSpec { from_var: choices.known(), to_var: choices.known() };
            editor.add_connector(&shown(ends))?;
        }
        1 => editor.main()?.add_group(&shown(GroupSpec {
            name: choices.name(),
            members: choices.maybe(|own| own.few(Choices::known)),
            view: choices.maybe(group_box),
            style: choices.maybe(group_style),
        }))?,
        _ => {
            let (name, text) = (choices.name(), Some(expression(choices)));
            let (kind, mut spec) = variable(name, choices);
            *if kind == Kind::Stock { &mut spec.initial_value } else { &mut spec.equation } = text;
            editor.add_variable(kind, &shown(spec))?;
            return Ok(Effect::Adds);
        }
    }
    Ok(Effect::Keeps)
}

fn change(editor: &mut Editor<'_>, choices: &mut Choices<'_>) -> Result<Effect> {
    let (which, name) = shown((choices.below(20), choices.known()));
    let group = choices.one(&["Animals", "new", "g"]);
    match which {
        0 => return editor.delete_variable(&name, choices.flag()).map(|_| Effect::Any),
        1 => return editor.delete_submodel(&name).map(|_| Effect::Any),
        2 => {
            let spec = SubmodelSpec {
                name: choices.name(),
                instance_of: choices.maybe(Choices::known),
                filepath: choices
                    .maybe(|own| own.one(&["market.itmx", "m.stmx", "a\nb = 1"]).into()),
            };
            return editor.add_submodel(&shown(spec)).map(|()| Effect::Adds);
        }
        3 => editor.link(&shown(LinkSpec { input: name, source: choices.known() }))?,
        4 => editor.set_dimension(&shown(DimensionSpec {
            name: choices.name(),
            elements: Some(choices.few(Choices::name)),
            size: choices.maybe(|own| own.one(&[0, 1, 3, 1_000, usize::MAX])),
        }))?,
        5 => editor.delete_dimension(&name)?,
        6 => editor.set_run_specs(&shown(RunSpecs {
            start: choices.maybe(Choices::number),
            stop: choices.maybe(Choices::number),
            dt: choices.maybe(Choices::number),
            method: choices.maybe(Choices::text),
            time_units: choices.maybe(Choices::text),
        }))?,
        7 => _ = editor.sync_connectors()?,
        8 => _ = editor.remove_connector(&connector(choices))?,
        9 => {
            let point = |own: &mut Choices<'_>| Position { x: own.number(), y: own.number() };
            let routing = Routing {
                angle: choices.maybe(Choices::number),
                angle_locked: choices.maybe(Choices::flag),
                points: choices.maybe(|own| own.few(point)),
                points_locked: choices.maybe(Choices::flag),
            };
            editor.route_connector(&connector(choices), &shown(routing))?;
        }
        10 if choices.flag() => editor.main()?.add_members(group, &[name])?,
        10 => editor.main()?.remove_members(group, &[name])?,
        11 if choices.flag() => editor.main()?.rename_group(group, &shown(choices.name()))?,
        11 => _ = editor.main()?.delete_group(group)?,
        12 if choices.flag() => editor.main()?.set_group_box(group, &shown(group_box(choices)))?,
        12 => editor.main()?.set_group_style(group, &shown(group_style(choices)))?,
        13 => editor.main()?.fit_group_boxes(&shown(BoxFit {
            padding: choices.maybe(Choices::number),
            only_missing: choices.maybe(Choices::flag),
            ..BoxFit::default()
        }))?,
        _ => {
            let (kind, spec) = shown(variable(name, choices));
            editor.update_variable(kind, &spec)?;
        }
    }
    Ok(Effect::Keeps)
}

fn expression(choices: &mut Choices<'_>) -> Expression {
    Expression(choices.text())
}

fn variable(name: String, choices: &mut Choices<'_>) -> (Kind, VariableSpec) {
    let (kind, equation) =
        (choices.one(&[Kind::Aux, Kind::Flow, Kind::Stock]), choices.maybe(expression));
    let element = |own: &mut Choices<'_>| (own.known(), expression(own));
    let spec = VariableSpec {
        name,
        initial_value: equation.clone().filter(|_| kind == Kind::Stock),
        equation: equation.filter(|_| kind != Kind::Stock),
        units: choices.maybe(expression),
        doc: choices.maybe(Choices::text),
        from_stock: choices.maybe(Choices::known),
        to_stock: choices.maybe(Choices::known),
        non_negative: choices.maybe(Choices::flag),
        graphical_function: choices.maybe(table),
        dimensions: choices.maybe(|own| own.few(Choices::known)),
        elements: choices.maybe(|own| own.few(element).into_iter().collect()),
        conveyor: choices.maybe(|own| ConveyorSpec {
            transit_time: Some(expression(own)),
            capacity: own.maybe(expression),
            inflow_limit: own.maybe(expression),
        }),
        leak: choices.maybe(Choices::flag),
        make_plain: choices.maybe(Choices::flag),
        ..VariableSpec::default()
    };
    let (x, y) = choices.maybe(|own| (own.number(), own.number())).unzip();
    (kind, VariableSpec { x, y, ..spec })
}

fn table(choices: &mut Choices<'_>) -> TableSpec {
    let [min, max, first, last] = [(); 4].map(|()| choices.number());
    let is_even = choices.flag();
    TableSpec {
        ypts: vec![first, last],
        xpts: (!is_even).then(|| vec![min, max]),
        xscale: is_even.then_some(Scale { min, max }),
        yscale: None,
        r#type: choices.maybe(|own| own.one(&[TableType::Discrete, TableType::Extrapolate])),
    }
}

fn connector(choices: &mut Choices<'_>) -> WhichConnector {
    let (from_var, to_var) = choices.maybe(|own| (own.known(), own.known())).unzip();
    let connector_uid = from_var.is_none().then(|| choices.below(8) as i64 - 2);
    shown(WhichConnector { connector_uid, from_var, to_var })
}

fn group_box(choices: &mut Choices<'_>) -> GroupBox {
    let [x, y, width, height] = [(); 4].map(|()| choices.number());
    GroupBox { x, y, width, height }
}

fn group_style(choices: &mut Choices<'_>) -> GroupStyle {
    GroupStyle {
        background: Some(choices.text()),
        label_side: choices.maybe(Choices::text),
        ..GroupStyle::default()
    }
}

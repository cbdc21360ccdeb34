//! Groups, under stella-mcp's name for them.

use super::variables::operate;
use crate::stella::records::Group;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stockflow_api::Error;
use stockflow_api::paging::{Page, Paging};
use stockflow_ide::edit::{BoxFit, GroupBox, GroupSpec, GroupStyle, ModelEditor};
use stockflow_syntax::Key;
use stockflow_workspace::{Edited, Editing, Session};

#[derive(Default, Deserialize, JsonSchema)]
pub struct New {
    pub name: String,
    pub members: Option<Vec<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Which {
    pub module_name: String,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Members {
    pub members: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct NewName {
    pub new_name: String,
}

#[derive(Serialize, JsonSchema)]
pub struct WithGroup {
    pub module: Group,
}

#[derive(Serialize, JsonSchema)]
pub struct Gone {
    pub module_name: String,
    pub deleted: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Placed {
    pub modules: Vec<Group>,
    pub page: Page,
}

type Reply = Result<Edited<WithGroup>, Error>;

/// `name` is the group's name afterwards.
fn change(
    session: &Session,
    options: &Editing,
    name: &str,
    operation: impl Fn(&mut ModelEditor<'_, '_>) -> stockflow_ide::Result<()>,
) -> Reply {
    operate(
        session,
        options,
        format!("Set the module `{name}`."),
        |editor| operation(&mut editor.main()?),
        |records, ()| {
            let module =
                records.groups().into_iter().find(|group| Key::new(&group.name) == Key::new(name));
            Ok(WithGroup { module: module.ok_or_else(|| Error::internal("a group was lost"))? })
        },
    )
}

pub fn create_module(session: &Session, options: Editing, New { name, members }: New) -> Reply {
    let spec = GroupSpec { name, members, ..GroupSpec::default() };
    change(session, &options, &spec.name, |model| model.add_group(&spec))
}

pub fn add_to_module(session: &Session, options: Editing, which: Which, list: Members) -> Reply {
    change(session, &options, &which.module_name, |model| {
        model.add_members(&which.module_name, &list.members)
    })
}

pub fn remove_from_module(
    session: &Session,
    options: Editing,
    which: Which,
    list: Members,
) -> Reply {
    change(session, &options, &which.module_name, |model| {
        model.remove_members(&which.module_name, &list.members)
    })
}

pub fn rename_module(session: &Session, options: Editing, which: Which, name: NewName) -> Reply {
    change(session, &options, &name.new_name, |model| {
        model.rename_group(&which.module_name, &name.new_name)
    })
}

pub fn set_module_view(
    session: &Session,
    options: Editing,
    which: Which,
    frame: GroupBox,
) -> Reply {
    change(session, &options, &which.module_name, |model| {
        model.set_group_box(&which.module_name, &frame)
    })
}

pub fn set_module_style(
    session: &Session,
    options: Editing,
    which: Which,
    style: GroupStyle,
) -> Reply {
    change(session, &options, &which.module_name, |model| {
        model.set_group_style(&which.module_name, &style)
    })
}

pub fn delete_module(
    session: &Session,
    options: Editing,
    Which { module_name }: Which,
) -> Result<Edited<Gone>, Error> {
    let gone = |deleted| Gone { module_name: module_name.clone(), deleted };
    operate(
        session,
        &options,
        format!("Deleted the module `{module_name}`."),
        |editor| editor.main()?.delete_group(&module_name),
        |_, name| Ok(gone(name)),
    )
}

pub fn auto_place_module_boxes(
    session: &Session,
    options: Editing,
    fit: BoxFit,
) -> Result<Edited<Placed>, Error> {
    operate(
        session,
        &options,
        "Placed the modules' boxes.".into(),
        |editor| editor.main()?.fit_group_boxes(&fit),
        |records, ()| {
            let mut page = records.page(Paging::default());
            Ok(Placed { modules: page.take(records.groups()).collect(), page })
        },
    )
}

//! The manual's examples do what it says, and its links lead somewhere.

use crate::support::{Folder, repository};
use std::path::PathBuf;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths
        .filter(|path| path.extension().is_some_and(|own| own == "md"))
        .chain([repository().join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap().replace("\r\n", "\n")))
}

/// A block whose first line ends in a file's name is written. In a `console` block, each command is
/// run beside a copy of the examples, and must print the lines under it.
#[test]
fn examples_run() {
    let mut count = 0;
    for (path, text) in pages() {
        let folder = Folder::new();
        for example in repository()
            .join("examples")
            .read_dir()
            .unwrap()
            .flatten()
            .filter(|own| own.path().is_file())
        {
            folder.write(
                &format!("examples/{}", example.file_name().display()),
                std::fs::read(example.path()).unwrap(),
            );
        }
        for (head, body) in
            text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
        {
            if let Some((_, name)) = head.split_once(' ') {
                folder.write(name, format!("{body}\n"));
            }
            for example in
                format!("\n{body}").split("\n$ stockflow ").skip(1).filter(|_| head == "console")
            {
                let (command, wanted) = example.split_once('\n').unwrap_or((example, ""));
                let words = shlex::split(command).unwrap();
                let outcome = folder.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
                let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
                let output = plain(&(outcome.stdout + &outcome.stderr));
                let is_shown = wanted.lines().all(|line| output.contains(&plain(line)));
                assert!(
                    is_shown
                        && (outcome.status == 0 || outcome.status == 1 && wanted.contains("error")),
                    "{}: {command}\n{output}",
                    path.display()
                );
                count += 1;
            }
        }
    }
    assert!(count > 0);
}

#[test]
fn links_lead_to_files() {
    for (path, text) in pages() {
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|own| own.contains('.') && !own.contains([':', ' ']))
        {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}

/// The servers wait for a client, and `assist` needs a language model, so theirs are only parsed.
#[test]
fn each_commands_help_has_examples_that_work() {
    let help = Folder::new().run(&["--help"]).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"sweep"), "{help}");
    for name in names {
        let folder = Folder::new();
        for file in ["epidemic.stmx", "epidemic.checks"] {
            folder.write(file, std::fs::read(repository().join("examples").join(file)).unwrap());
        }
        let help =
            folder.run(&if name == "help" { vec![name] } else { vec![name, "--help"] }).stdout;
        let examples: Vec<_> =
            help.lines().filter_map(|line| line.strip_prefix("  stockflow ")).collect();
        assert!(name == "help" || examples.iter().any(|own| own.starts_with(name)), "{help}");
        for example in examples {
            let mut words = shlex::split(example).unwrap();
            words
                .extend(["lsp", "mcp", "serve", "assist"].contains(&name).then(|| "--help".into()));
            let outcome = folder.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
            assert_eq!(outcome.status, 0, "{example}\n{}", outcome.stderr);
        }
    }
}

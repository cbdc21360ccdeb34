//! The run specifications: when a run starts and stops, and how it steps.

use crate::db::{Db, File};
use crate::diagnostic::{Anchor, Code, Finding, Problem, Site};
use crate::items::{self, Equation, Field, preamble};
use crate::resolve::Resolver;
use crate::structure::{contents, project};
use crate::{Cover, environment, hir};
use smol_str::SmolStr;
use stockflow_syntax::xml::{Element, Subtree};
use stockflow_syntax::{Number, limits};

pub use stockflow_runtime::Method;

fn plain(method: &str) -> String {
    method.trim().to_lowercase().replace([' ', '-', '_'], "")
}

/// Times are equations, since a stop time may name a constant. One that is absent is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Specs {
    pub start: Option<hir::Expr>,
    pub stop: Option<hir::Expr>,
    /// 1 if absent.
    pub dt: Option<hir::Expr>,
    pub dt_is_reciprocal: bool,
    pub save_interval: Option<Number>,
    pub method: Method,
    /// Under Runge-Kutta, flows are reported as they are at each time, not as the last step's mean.
    pub instantaneous_flows: bool,
    pub(crate) findings: Vec<Finding>,
}

impl Specs {
    /// DT, if it is written as a number.
    pub fn literal_dt(&self) -> Option<f64> {
        let value = self.dt.as_ref().map_or(Some(1.0), hir::Expr::literal)?;
        Some(if self.dt_is_reciprocal { 1.0 / value } else { value })
    }

    pub(crate) fn times(&self) -> impl Iterator<Item = &hir::Expr> {
        [&self.start, &self.stop, &self.dt].into_iter().flatten()
    }
}

/// What is wrong with a run's times, and which of them is at fault.
pub fn fault(start: f64, stop: f64, dt: f64) -> Option<(Code, &'static str, String)> {
    let invalid = Code::InvalidSimSpecs;
    if !start.is_finite() {
        Some((invalid, "start", format!("the start time is {start}")))
    } else if !(stop.is_finite() && stop >= start) {
        Some((invalid, "stop", format!("the run stops at {stop}, but starts at {start}")))
    } else if !(dt.is_finite() && dt > 0.0) {
        Some((invalid, "dt", format!("DT is {dt}, but must be a positive number")))
    } else if (stop - start) / dt > limits::STEPS as f64 {
        Some((Code::LimitExceeded, "dt", format!("the run has more than {} steps", limits::STEPS)))
    } else {
        None
    }
}

/// The times that fall between steps: the tag or attribute of each, and what becomes of it.
pub fn off_grid(
    start: f64,
    stop: f64,
    dt: f64,
    save_interval: Option<f64>,
) -> Vec<(&'static str, String)> {
    // Enough digits to tell two times apart, but not the noise of a product.
    let shown = |time: f64| format!("{time:.9e}").parse().unwrap_or(time);
    let (mut faults, length) = (Vec::new(), (stop - start) / dt);
    let steps = (length + 1e-6).floor();
    if length - steps > 1e-6 {
        let last = shown(start + steps * dt);
        faults.push((
            "stop",
            format!("the stop time {stop} falls between steps, so the run ends at {last}"),
        ));
    }
    // Files give a third as 0.333333.
    if let Some(interval) = save_interval.filter(|&interval| interval > dt)
        && let used = (interval / dt).round() * dt
        && (used - interval).abs() > 1e-4 * interval
    {
        let message = format!(
            "the save interval {interval} is no multiple of DT, so rows are {} apart",
            shown(used)
        );
        faults.push(("save_interval", message));
    }
    faults
}

/// The main model's own `<sim_specs>` win over the file's.
fn element(db: &dyn Db, root: File) -> Option<(&Subtree, Anchor)> {
    let own = project(db, root)
        .main
        .and_then(|main| Some((contents(db, main).specs.as_ref()?, main.anchor(db))));
    own.or_else(|| Some((preamble(db, root).specs.as_ref()?, Anchor::file(root))))
}

/// The equation of `start`, `stop` or `dt`, as the file has it.
pub fn written(db: &dyn Db, root: File, tag: &str) -> Option<String> {
    Some(element(db, root)?.0.element().child(tag)?.text().into_owned())
}

#[salsa::tracked]
pub fn time_units(db: &dyn Db, root: File) -> SmolStr {
    let units = element(db, root).and_then(|(specs, _)| specs.element().attribute("time_units"));
    units.unwrap_or_default().into()
}

#[salsa::tracked]
pub fn specs(db: &dyn Db, root: File) -> Specs {
    let (mut specs, project) = (Specs::default(), project(db, root));
    let Some(main) = project.main else { return specs };
    let Some((element, anchor)) = element(db, root) else {
        let problem =
            Problem::new(Code::InvalidSimSpecs, Site::name(), "the model has no `<sim_specs>`");
        specs.findings.push(problem.found_in(Anchor::file(root)));
        return specs;
    };
    let (element, site) = (element.element(), || Site::at("sim_specs"));
    let mut resolver = Resolver::new(db, main, environment(db, root), None);
    let mut time = |tag: &'static str| {
        let equation = Equation::new(Field::Value, None, tag, &element.child(tag)?.text());
        let reported = resolver.problems.len();
        let expr = resolver.equation(&equation, equation.parsed.expr.as_ref()?, Cover::All, false);
        resolver.problems[reported..]
            .iter_mut()
            .for_each(|problem| problem.place_in(site().child(tag, 0)));
        Some(expr)
    };
    (specs.start, specs.stop, specs.dt) = (time("start"), time("stop"), time("dt"));
    let mut problems = resolver.problems;
    // STELLA 10 uses the flag to say how DT is shown, and writes DT itself.
    let written_out =
        preamble(db, root).is_stella_10 && specs.literal_dt().is_some_and(|dt| dt < 1.0);
    specs.dt_is_reciprocal =
        !written_out && element.child("dt").and_then(|dt| dt.flag("reciprocal")) == Some(true);
    specs.instantaneous_flows = element.flag("instantaneous_flows") == Some(true);
    match method(element) {
        Ok(method) => specs.method = method,
        Err((code, message)) => {
            problems.push(Problem::new(code, site().attribute("method"), message))
        }
    }
    if let Some(text) =
        element.attribute("save_interval").filter(|text| !text.trim().eq_ignore_ascii_case("dt"))
    {
        specs.save_interval =
            text.trim().parse().ok().filter(|&interval: &f64| interval >= 0.0).map(Number);
        if specs.save_interval.is_none() {
            let message = format!("the save interval `{text}` is not a positive number");
            problems.push(Problem::new(
                Code::InvalidSimSpecs,
                site().attribute("save_interval"),
                message,
            ));
        }
    }
    if let (Some(start), Some(stop)) = (&specs.start, &specs.stop) {
        if let (Some(start), Some(stop), Some(dt)) =
            (start.literal(), stop.literal(), specs.literal_dt())
            && fault(start, stop, dt).is_none()
        {
            for (part, message) in off_grid(start, stop, dt, specs.save_interval.map(|own| own.0)) {
                let site =
                    if part == "stop" { site().child(part, 0) } else { site().attribute(part) };
                let problem = Problem::new(Code::InvalidSimSpecs, site, message);
                problems.push(problem.hint("Choose a DT that divides it.").warning());
            }
        }
        let start = start.literal().or(stop.literal()).unwrap_or(0.0);
        let fault =
            fault(start, stop.literal().unwrap_or(start), specs.literal_dt().unwrap_or(f64::MAX));
        problems.extend(
            fault.map(|(code, tag, message)| Problem::new(code, site().child(tag, 0), message)),
        );
    } else {
        problems.push(Problem::new(
            Code::InvalidSimSpecs,
            site(),
            "the run needs a `<start>` and a `<stop>`",
        ));
    }
    specs.findings = problems.into_iter().map(|problem| problem.found_in(anchor)).collect();
    for &model in project.models.iter().filter(|&&model| model != main) {
        let own = contents(db, model).specs.as_ref().map(Subtree::element);
        if own.is_some_and(|own| model.is_macro(db) || !same_times(own, element)) {
            let message = "a module or a macro with run specs of its own is not supported";
            specs.findings.push(
                Problem::new(Code::UnsupportedFeature, site(), message).found_in(model.anchor(db)),
            );
        }
    }
    if let Some(by) = element.child("run").and_then(|run| run.attribute("by"))
        && project.models.iter().any(|&model| is_partly_run(db, model, &by))
    {
        let message = format!("running only some parts of a model, by {by}, is not supported");
        let problem = Problem::new(Code::UnsupportedFeature, site().child("run", 0), message);
        specs.findings.push(problem.hint("Set Stella to run the entire model.").found_in(anchor));
    }
    specs
}

/// XMILE allows a list of methods, of which the first that is known counts.
fn method(specs: Element<'_>) -> Result<Method, (Code, String)> {
    let text =
        specs.attribute("method").or(specs.child("method").map(Element::text)).unwrap_or_default();
    let first = || plain(text.split(',').next().unwrap_or_default());
    text.split(',').find_map(Method::named).ok_or_else(|| match first().as_str() {
        "rk45" | "rk2auto" | "rk4auto" | "gear" => {
            (Code::UnsupportedFeature, format!("the method `{text}` is not supported"))
        }
        _ => (Code::InvalidSimSpecs, format!("there is no integration method `{text}`")),
    })
}

fn same_times(a: Element<'_>, b: Element<'_>) -> bool {
    let time = |specs: Element<'_>, tag| {
        specs
            .child(tag)
            .map(|time| (time.text().trim().parse().ok().map(Number), time.flag("reciprocal")))
    };
    method(a) == method(b)
        && ["start", "stop", "dt"].into_iter().all(|tag| time(a, tag) == time(b, tag))
}

fn is_partly_run<'db>(db: &'db dyn Db, model: crate::Model<'db>, by: &str) -> bool {
    let (element, is_left_out) =
        (model.element(db).element(), |part: Element<'_>| part.flag("run") != Some(true));
    match by {
        "module" => !model.is_macro(db) && is_left_out(element),
        "group" | "sector" => {
            items::entries(element).any(|entry| entry.name() == "group" && is_left_out(entry))
        }
        _ => false,
    }
}

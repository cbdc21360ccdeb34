//! Lowers calls of builtins, as their entries say.

use super::expression::Array;
use super::{Lowerer, Port};
use crate::cells::{Cells, Tensor, size, union};
use crate::devices::DeviceOp;
use crate::draft::{Concession, Kind, State};
use crate::op::{Op, Vector};
use stockflow_model::builtins::{Builtin, Lowering, Primitive, Role, Timing};
use stockflow_model::hir::{Expr, Read, Term};
use stockflow_syntax::Key;

impl Lowerer<'_> {
    pub(super) fn call(&mut self, builtin: &'static Builtin, arguments: &[Expr]) -> Tensor {
        if let Some(doubt) = builtin.caveat(arguments.len()) {
            self.caveat(&format!("`{}`", builtin.name), doubt);
        }
        if let Lowering::Primitive(Primitive::Size) = builtin.entry.lowering {
            let axes = if let Term::Array(axes, _) = &arguments[0].term { &axes[..] } else { &[] };
            return self.number(size(axes).into());
        }
        let names_variable = builtin
            .parameter(0)
            .is_some_and(|first| matches!(first.role, Role::Table | Role::Stock));
        let subject = arguments.first().and_then(Expr::as_read).filter(|_| names_variable);
        let lower = |(at, argument)| {
            if at == 0 && names_variable { self.number(0.0).into() } else { self.array(argument) }
        };
        let arguments: Vec<Array> = arguments.iter().enumerate().map(lower).collect();
        self.watch_stages(builtin, &arguments);
        self.builtin(builtin, subject, arguments)
    }

    /// `subject` is the table or the stock that the first argument names, if it does.
    pub(super) fn builtin(
        &mut self,
        builtin: &'static Builtin,
        subject: Option<&Read>,
        mut arrays: Vec<Array>,
    ) -> Tensor {
        let lowering = builtin.lowering(arrays.len());
        for default in
            builtin.parameters.iter().skip(arrays.len()).filter_map(|parameter| parameter.default)
        {
            arrays.push(
                match (
                    default.parse::<f64>(),
                    builtin.parameters.iter().position(|p| p.name == default),
                ) {
                    (Ok(value), _) => self.number(value).into(),
                    (_, Some(earlier)) => arrays[earlier].clone(),
                    _ => self.intrinsic(&Key::new(default), Vec::new()).into(),
                },
            );
        }
        if builtin.entry.random {
            let axes = union(arrays[0].tensor.axes.iter().chain(&self.context));
            arrays[0].tensor = Tensor { cells: self.spread(&arrays[0].tensor, &axes), axes };
        }
        let tensors: Vec<&Tensor> = arrays.iter().map(|array| &array.tensor).collect();
        let own = Op::Builtin(builtin, None);
        match (lowering, subject) {
            (Lowering::Formula(text), _) => {
                self.expand(builtin, builtin.formula(text), tensors.into_iter().cloned().collect())
            }
            (Lowering::OverArrays(_) | Lowering::Shared(..), _) => {
                self.over_arrays(builtin, arrays)
            }
            (Lowering::OverRun(_), _) => self.over_run(builtin, &tensors),
            (Lowering::OverTable(_), Some(table)) => {
                self.read_table(table, |id| Op::Builtin(builtin, Some(id)), &tensors[1..])
            }
            (Lowering::Random(_) | Lowering::Primitive(Primitive::ParkMiller), _) => {
                if self.draft.literal(&tensors[tensors.len() - 1].cells).is_some_and(f64::is_nan)
                    && builtin.entry.caveat.is_none()
                {
                    self.caveat(
                        "`RANDOM` without a seed",
                        "its draws repeat from run to run, but are not Stella's draws",
                    );
                }
                let source = self.random_source(&tensors);
                self.apply(own, &source.iter().chain(tensors).collect::<Vec<_>>())
            }
            (Lowering::Primitive(Primitive::LookupRandom), Some(table)) => {
                let source = self.random_source(&tensors);
                let arguments: Vec<&Tensor> =
                    source.iter().chain(tensors[1..].iter().copied()).collect();
                self.read_table(table, |id| Op::Builtin(builtin, Some(id)), &arguments)
            }
            (Lowering::Primitive(primitive), Some(subject)) => {
                self.about_variable(primitive, subject, &tensors[1..])
            }
            (Lowering::Primitive(primitive), None) => self.primitive(primitive, &arrays, &tensors),
            _ => self.apply(own, &tensors),
        }
    }

    fn primitive(&mut self, primitive: Primitive, arrays: &[Array], tensors: &[&Tensor]) -> Tensor {
        let time = |cells: &Cells| Tensor::scalar(cells.clone());
        let is_plain = arrays.iter().all(|array| array.free.is_empty());
        let mut fold = |op: Vector| {
            tensors[1..]
                .iter()
                .fold(tensors[0].clone(), |so_far, next| self.apply(op, &[&so_far, next]))
        };
        match primitive {
            Primitive::Max if is_plain => fold(Vector::Max),
            Primitive::Min if is_plain => fold(Vector::Min),
            Primitive::Max => self.reduce(Op::Largest, &[], arrays),
            Primitive::Min => self.reduce(Op::Smallest, &[], arrays),
            Primitive::Sum => self.reduce(Op::Sum, &[], arrays),
            Primitive::Mean => {
                let count =
                    self.number(arrays.iter().map(|array| f64::from(size(&array.free))).sum());
                let sum = self.reduce(Op::Sum, &[], arrays);
                self.apply(Vector::Divide, &[&sum, &count])
            }
            Primitive::Interpolate => arrays[0].free.iter().zip(&tensors[1..]).fold(
                tensors[0].clone(),
                |tensor, (&axis, along)| {
                    self.reduce(
                        Op::Interpolate,
                        &[along],
                        &[Array { tensor, free: smallvec::smallvec![axis] }],
                    )
                },
            ),
            Primitive::Time => time(&self.times.now),
            Primitive::Dt => time(&self.times.dt),
            Primitive::StartTime => time(&self.times.start),
            Primitive::StopTime => time(&self.times.stop),
            Primitive::Abs => self.apply(Vector::Abs, tensors),
            Primitive::Floor => self.apply(Vector::Floor, tensors),
            Primitive::Sqrt => self.apply(Vector::Sqrt, tensors),
            Primitive::Exp => self.apply(Vector::Exp, tensors),
            Primitive::Ln => self.apply(Vector::Ln, tensors),
            Primitive::Init => self.node(Kind::Initial, tensors),
            Primitive::Previous => {
                self.node(Kind::State(State::Previous), &[tensors[1], tensors[0]])
            }
            Primitive::Delay => {
                let handle = self.device(
                    DeviceOp::NewPipe,
                    tensors,
                    &[tensors[1], &time(&self.times.dt), tensors[2]],
                );
                let next = self.apply(DeviceOp::AdvancePipe, &[&handle, tensors[0]]);
                self.node(Kind::State(State::Previous), &[tensors[2], &next])
            }
            Primitive::DelayN | Primitive::SmoothN => {
                self.cascade(primitive == Primitive::DelayN, tensors)
            }
            // The rest name a variable, which the checker has made sure of.
            _ => self.number(f64::NAN),
        }
    }

    fn about_variable(&mut self, primitive: Primitive, subject: &Read, rest: &[&Tensor]) -> Tensor {
        let op = match primitive {
            Primitive::AgeCount => DeviceOp::AgeCount,
            Primitive::OvenState => DeviceOp::OvenState,
            Primitive::ProcessTime => DeviceOp::ProcessTime,
            Primitive::Capacity => return self.read_store(subject, Port::CAPACITY),
            _ => return self.read_table(subject, |id| Vector::Lookup(id).into(), rest),
        };
        let handle = self.read_store(subject, Port::CONTENTS);
        self.apply(op, &[&[&handle], rest].concat())
    }

    fn over_arrays(&mut self, builtin: &'static Builtin, arguments: Vec<Array>) -> Tensor {
        let (mut arrays, mut plain): (Vec<Array>, Vec<Tensor>) = Default::default();
        for (at, mut argument) in arguments.into_iter().enumerate() {
            if builtin.parameter(at).is_some_and(|parameter| parameter.role == Role::Array) {
                // One value in place of a second array stands for each of its elements.
                if let (Some(first), true) =
                    (arrays.first(), argument.free.is_empty() && !builtin.repeats)
                {
                    argument.free = first.free.clone();
                }
                arrays.push(argument);
            } else {
                plain.push(argument.tensor);
            }
        }
        if let Lowering::Shared(..) = builtin.entry.lowering {
            let roles = builtin
                .parameters
                .iter()
                .map(|parameter| parameter.role)
                .filter(|&role| role != Role::Array);
            let common: Vec<&Tensor> = plain
                .iter()
                .zip(roles)
                .filter(|&(_, role)| role != Role::Dimension)
                .map(|(tensor, _)| tensor)
                .collect();
            let shared = self.reduce(Op::SharedPart(builtin), &common, &arrays);
            plain.push(shared);
        }
        self.reduce(Op::Builtin(builtin, None), &plain.iter().collect::<Vec<_>>(), &arrays)
    }

    fn over_run(&mut self, builtin: &'static Builtin, tensors: &[&Tensor]) -> Tensor {
        let [start, dt] =
            [&self.times.start, &self.times.dt].map(|cells| Tensor::scalar(cells.clone()));
        let handle = self.device(DeviceOp::NewRecord, &tensors[..1], &[&start, &dt]);
        self.apply(DeviceOp::AdvanceRecord, &[&handle, tensors[0]]);
        let mut current = tensors[0].clone();
        // `HISTORY` may close a loop, in which case the current value is not there to be had.
        if builtin.parameters[0].timing == Timing::LATER {
            let zero = self.number(0.0);
            current = self.node(Kind::Soft(Concession::Omission), &[&current, &zero]);
        }
        self.apply(Op::Builtin(builtin, None), &[&[&handle, &current], &tensors[1..]].concat())
    }

    /// The handles of new devices: one for each position along the axes of `users`.
    fn device(&mut self, op: DeviceOp, users: &[&Tensor], arguments: &[&Tensor]) -> Tensor {
        let axes = union(users.iter().flat_map(|user| &user.axes));
        let arguments: Vec<Cells> =
            arguments.iter().map(|argument| self.spread(argument, &axes)).collect();
        let handles = self.draft.add(Kind::Compute(op.into()), size(&axes), arguments);
        Tensor { cells: self.draft.add(Kind::Initial, size(&axes), [handles]), axes }
    }

    /// Sites are numbered in file order, so that a rename leaves the draws as they were.
    fn random_source(&mut self, arguments: &[&Tensor]) -> [Tensor; 4] {
        let axes = union(arguments.iter().flat_map(|argument| &argument.axes));
        let count = if self.draft.reserve(size(&axes) as usize) { size(&axes) } else { 1 };
        let sites = self
            .draft
            .values((self.random_sites..).take(count as usize).map(|site| site as f64).collect());
        self.random_sites += u64::from(count);
        let [seed, step, dt] = [&self.times.seed, &self.times.step_number, &self.times.dt]
            .map(|cells| Tensor::scalar(cells.clone()));
        [seed, Tensor { axes, cells: sites }, step, dt]
    }

    /// `DELAYN` and `SMTHN`. An order that is not a plain number comes from an earlier compilation.
    fn cascade(&mut self, is_material: bool, tensors: &[&Tensor]) -> Tensor {
        let axes = union(tensors.iter().flat_map(|tensor| &tensor.axes));
        let [input, time, order, initial] =
            std::array::from_fn(|at| self.spread(tensors[at], &axes));
        let len = if self.draft.reserve(size(&axes) as usize) { size(&axes) } else { 1 };
        let known = self.out.orders.len();
        self.out.orders.extend((0..len).map(|at| order.one(at)));
        let guess =
            self.draft.literal(&order).and_then(crate::simulation::stage_count).unwrap_or(1);
        let orders: Vec<u32> = (known..known + len as usize)
            .map(|at| self.variant.orders.get(at).copied().unwrap_or(guess))
            .collect();
        self.out.assumed_orders.extend(&orders);
        let mut stages = |len: u32, order: u32, [input, time, initial]: [Cells; 3]| {
            let count = self.draft.number(order.into());
            let draft = &mut self.draft;
            let share = draft.compute(Vector::Divide, len, &[&time, &count]);
            let stage = draft.compute(Vector::Max, len, &[&share, &self.times.dt]);
            let contents = if is_material {
                draft.compute(Vector::Multiply, len, &[&initial, &stage])
            } else {
                initial
            };
            (0..order).fold(input, |input, _| {
                let rate = draft.add_node(Kind::Alias, len, []);
                let level = draft.add(
                    Kind::State(State::Stock),
                    len,
                    [contents.clone(), Cells::of(rate, len)],
                );
                let output = if is_material {
                    draft.compute(Vector::Divide, len, &[&level, &stage])
                } else {
                    level
                };
                let gap = draft.compute(Vector::Subtract, len, &[&input, &output]);
                let change = if is_material {
                    gap
                } else {
                    draft.compute(Vector::Divide, len, &[&gap, &stage])
                };
                draft.bind(rate, change);
                output
            })
        };
        let cells = match orders.iter().all(|&order| order == orders[0]) {
            true => stages(len, orders[0], [input, time, initial]),
            false => (0..len)
                .map(|at| {
                    stages(
                        1,
                        orders[at as usize],
                        [&input, &time, &initial].map(|cells| cells.one(at)),
                    )
                    .get(0)
                })
                .collect(),
        };
        Tensor { axes, cells }
    }
}

//! Conveyors, queues and ovens: wires each to the device that holds its material.

use super::expression::Array;
use super::pipes::Pipe;
use super::{Lowerer, Port};
use crate::cells::{Cells, Tensor};
use crate::devices::{Batching, Design, DeviceOp};
use crate::draft::{Concession, Kind, State};
use crate::op::Vector;
use stockflow_items::{Conveyor, Field, Spread, Store};
use stockflow_model::VariableId;
use stockflow_model::hir::Term;
use stockflow_model::specs::Method;

const UNCONFIRMED: &str = "it follows XMILE and Stella's help, but no saved run confirms it";

struct Wired {
    handles: Cells,
    /// The same without leaks, so that the leaks' first fractions may depend on the first contents.
    for_total: Cells,
    /// The total after the step.
    next: Cells,
}

impl Lowerer<'_> {
    pub(super) fn discrete_stock(&mut self, id: VariableId) {
        let (len, formulas, zero) =
            (self.len(id), self.flat.checked(id).field(Field::Value), self.draft.number(0.0));
        let capacity = self.option(id, Field::Capacity, f64::INFINITY);
        self.bind(id, Port::CAPACITY, capacity);
        let mut total = if formulas.is_empty() {
            self.overridden(id, zero, |_, _| None)
        } else {
            self.value(id)
        };
        let Wired { handles, for_total, next } = match self.flat.definition(id).store {
            Store::Conveyor(options) => self.conveyor(id, &total, options),
            Store::Oven(_) => self.oven(id, &total),
            _ => self.queue(id, &total),
        };
        if formulas.iter().any(Self::is_list) {
            total = self.draft.compute(DeviceOp::Total, len, &[&for_total]);
        }
        self.watch_contents(len, &total);
        let value = self.draft.add(Kind::State(State::Previous), len, [total, next]);
        let contents =
            self.draft.add(Kind::Soft(Concession::Omission), len, [handles.clone(), for_total]);
        self.bind(id, Port::CONTENTS, contents);
        self.bind(id, Port::HANDLE, handles);
        self.bind(id, Port::Value, value);
    }

    fn option(&mut self, id: VariableId, field: Field, default: f64) -> Cells {
        let default = self.draft.number(default);
        self.field(id, field, default)
    }

    /// Makes each element's device, and returns their handles.
    ///
    /// A device's list is `fixed`, then its initial total or contents. `op` is told which of those.
    fn create(
        &mut self,
        id: VariableId,
        total: &Cells,
        op: impl Fn(bool) -> DeviceOp,
        arguments: &[&Cells],
        fixed: &[Cells],
    ) -> Cells {
        let (checked, len, axes) = (self.flat.checked(id), self.len(id), self.axes(id));
        let columns = self.draft.rows(len, &[fixed, std::slice::from_ref(total)].concat());
        let mut handles = self.draft.compute_over(op(false), len, arguments, columns);
        for formula in checked.field(Field::Value).iter().filter(|formula| Self::is_list(formula)) {
            self.enter(id, formula);
            let whole = |cells: &Cells| Tensor { axes: axes.clone(), cells: cells.clone() };
            let mut items: Vec<Array> = fixed.iter().map(|cells| whole(cells).into()).collect();
            match &formula.expr.term {
                Term::List(list) => {
                    items.extend(list.iter().map(|item| Array::from(self.expr(item))))
                }
                _ => items.push(self.array(&formula.expr)),
            }
            let arguments: Vec<Tensor> = arguments.iter().map(|cells| whole(cells)).collect();
            let listed = self.reduce(op(true), &arguments.iter().collect::<Vec<_>>(), &items).cells;
            let applies = |element| {
                checked.formula(Field::Value, element).is_some_and(|own| std::ptr::eq(own, formula))
                    && !self.variant.pins_element(id, element)
                    && self.flat.imports.in_force(id, checked, element).is_none()
            };
            handles = (0..len)
                .map(|at| if applies(at % checked.len) { &listed } else { &handles }.get(at))
                .collect();
        }
        self.draft.add(Kind::Initial, len, [handles])
    }

    /// Shares out the room that a conveyor or an oven has among its inflows, in their order.
    fn admit(&mut self, id: VariableId, mut room: Option<Cells>) -> Vec<Pipe> {
        let (flat, len, inflows) =
            (self.flat, self.len(id), self.pipes(id, self.flat.wiring.inflows(id)));
        // What falls off another conveyor cannot be held back, so it takes its room first.
        let is_forced = |pipe: &&Pipe| {
            let source = flat.wiring.source(pipe.flow);
            source.is_some_and(|stock| {
                matches!(flat.definition(stock).store, Store::Conveyor(_) | Store::Oven(_))
            })
        };
        for pipe in
            inflows.iter().filter(is_forced).chain(inflows.iter().filter(|pipe| !is_forced(pipe)))
        {
            let Some(left) = &room else { break };
            if !is_forced(&pipe) && flat.wiring.sink(pipe.flow) == Some(id) {
                let (wanted, allowed) =
                    (self.flow(*pipe, Port::Wanted), self.in_flow_units(*pipe, left));
                let admitted = self.draft.compute(Vector::Cut, len, &[&wanted, &allowed]);
                self.limit(*pipe, Port::Admitted, admitted);
            }
            let [taken, most] = [Port::Value, Port::Admitted].map(|port| self.inflow(*pipe, port));
            let taken = self.draft.add(Kind::Soft(Concession::Estimate), len, [taken, most]);
            if is_forced(&pipe) {
                self.watch_room(len, &taken, left);
            }
            room = Some(self.draft.compute(Vector::Lose, len, &[left, &taken]));
        }
        inflows
    }

    fn conveyor(&mut self, id: VariableId, total: &Cells, options: Conveyor) -> Wired {
        let (flat, len, handle) = (self.flat, self.len(id), self.port(id, Port::HANDLE));
        let leaks = flat.wiring.leaks(id);
        let design = Design {
            options,
            leaks: leaks
                .iter()
                .map(|&leak| flat.definition(leak).leak.unwrap_or_default())
                .collect(),
            spreads: self
                .pipes(id, flat.wiring.inflows(id))
                .iter()
                .map(|pipe| flat.definition(pipe.flow).spread)
                .collect(),
        };
        self.conveyor_caveats(id, &design);
        let nth = self.out.designs.len() as u32;
        self.out
            .designs
            .extend([design, Design { options, leaks: Vec::new(), spreads: Vec::new() }]);
        let fractions: Vec<Cells> = leaks.iter().map(|&leak| self.value(leak)).collect();
        let (mut duration, arrest) =
            (self.option(id, Field::Duration, 1.0), self.option(id, Field::Arrest, 0.0));
        if !flat.checked(id).field(Field::Sample).is_empty() {
            let (sample, sampled) =
                (self.option(id, Field::Sample, 1.0), self.draft.add_node(Kind::Alias, len, []));
            let last = self.draft.add(
                Kind::State(State::Previous),
                len,
                [duration.clone(), Cells::of(sampled, len)],
            );
            duration = self.draft.compute(Vector::Select, len, &[&sample, &duration, &last]);
            self.draft.bind(sampled, duration.clone());
        }

        self.watch_duration(len, &duration);
        self.watch_leaks(len, &fractions, options);

        let dt = self.times.dt.clone();
        let [handles, for_total] =
            [(nth, &fractions[..]), (nth + 1, &[])].map(|(design, fractions)| {
                self.create(
                    id,
                    total,
                    |is_listed| DeviceOp::NewBelt { design, is_listed },
                    &[&duration, &dt],
                    fractions,
                )
            });
        // Only a first-in, first-out belt needs this step's transit time to know what leaves it.
        let pace = if options.fifo { duration.clone() } else { self.draft.number(0.0) };
        let mut leaving = self.draft.number(0.0);
        for (at, flow) in leaks.iter().copied().chain(flat.wiring.exit(id)).enumerate() {
            let op = if at < leaks.len() { DeviceOp::Leak } else { DeviceOp::BeltExit };
            let list = self.draft.rows(len, &fractions[..fractions.len().min(at + 1)]);
            let (rate, pipe) = (
                self.draft.compute_over(op, len, &[&handle, &arrest, &pace], list),
                self.only_pipe(id, flow),
            );
            leaving = self.draft.compute(Vector::Add, len, &[&leaving, &rate]);
            self.limit(pipe, Port::Wanted, rate);
        }
        let limits = [Field::Capacity, Field::InflowLimit, Field::Arrest];
        let room =
            limits.into_iter().any(|field| !flat.checked(id).field(field).is_empty()).then(|| {
                let (capacity, limit) = (
                    self.port(id, Port::CAPACITY),
                    self.option(id, Field::InflowLimit, f64::INFINITY),
                );
                self.draft.compute(
                    DeviceOp::BeltRoom,
                    len,
                    &[&handle, &arrest, &capacity, &limit, &leaving],
                )
            });
        let mut columns = fractions;
        for pipe in self.admit(id, room) {
            let mut rate = self.inflow(pipe, Port::Value);
            if flat.specs.method != Method::Euler {
                // One trial's NaN must not cancel what the others took from the stock upstream.
                let zero = self.draft.number(0.0);
                rate = self.draft.compute(Vector::Gain, len, &[&zero, &rate]);
            }
            columns.push(self.mean(&rate, len));
        }
        let list = self.draft.rows(len, &columns);
        let next = self.draft.compute_over(
            DeviceOp::AdvanceBelt,
            len,
            &[&handle, &arrest, &duration],
            list,
        );
        Wired { handles, for_total, next }
    }

    fn conveyor_caveats(&mut self, id: VariableId, design: &Design) {
        let doubts = [
            (design.options.fifo, "a first-in, first-out conveyor"),
            (design.options.discrete, "a discrete conveyor"),
            (design.leaks.len() > 1, "a conveyor with several leaks"),
            (design.leaks.iter().any(|leak| leak.integers), "a leak of whole numbers"),
            (
                design.spreads.iter().any(|&spread| spread != Spread::AtEntry),
                "an inflow that is spread along a conveyor",
            ),
            (!self.flat.checked(id).field(Field::Sample).is_empty(), "a sampled transit time"),
            (self.flat.specs.method != Method::Euler, "a conveyor under Runge-Kutta"),
        ];
        doubts
            .into_iter()
            .filter(|&(applies, _)| applies)
            .for_each(|(_, feature)| self.caveat(feature, UNCONFIRMED));
    }

    /// Batches are made once in each step, so what enters a queue or an oven holds through the trials.
    fn held_inflows(&mut self, id: VariableId, inflows: &[Pipe]) -> Vec<Cells> {
        let mut hold = |&pipe @ Pipe { flow, .. }: &Pipe| {
            let drawn = self.flow(pipe, Port::Drawn);
            let held = self.draft.compute(Vector::Hold, self.len(id), &[&drawn]);
            if self.flat.wiring.sink(flow) == Some(id) {
                self.limit(pipe, Port::Value, held);
            }
            self.inflow(pipe, Port::Value)
        };
        inflows.iter().map(&mut hold).collect()
    }

    fn oven(&mut self, id: VariableId, total: &Cells) -> Wired {
        self.caveat("an oven", UNCONFIRMED);
        let (len, handle, capacity) =
            (self.len(id), self.port(id, Port::HANDLE), self.port(id, Port::CAPACITY));
        let [cook, fill, clean, arrest] = [
            (Field::Duration, 1.0),
            (Field::FillTime, f64::INFINITY),
            (Field::CleanTime, 0.0),
            (Field::Arrest, 0.0),
        ]
        .map(|(field, default)| self.option(id, field, default));
        self.watch_duration(len, &cook);
        let handles =
            self.create(id, total, |_| DeviceOp::NewOven, &[&cook, &self.times.dt.clone()], &[]);
        if let Some(exit) = self.flat.wiring.exit(id) {
            let rate = self.draft.compute(DeviceOp::OvenExit, len, &[&handle, &arrest]);
            let pipe = self.only_pipe(id, exit);
            self.limit(pipe, Port::Wanted, rate);
        }
        let room =
            self.draft.compute(DeviceOp::OvenRoom, len, &[&handle, &arrest, &capacity, &clean]);
        let inflows = self.admit(id, Some(room));
        let inflows = self.held_inflows(id, &inflows);
        let list = self.draft.rows(len, &inflows);
        let next = self.draft.compute_over(
            DeviceOp::AdvanceOven,
            len,
            &[&handle, &arrest, &capacity, &clean, &cook, &fill],
            list,
        );
        Wired { for_total: handles.clone(), handles, next }
    }

    fn queue(&mut self, id: VariableId, total: &Cells) -> Wired {
        self.caveat("a queue", UNCONFIRMED);
        let (flat, len, handle) = (self.flat, self.len(id), self.port(id, Port::HANDLE));
        let (zero, unlimited) = (self.draft.number(0.0), self.draft.number(f64::INFINITY));
        let handles =
            self.create(id, total, |_| DeviceOp::NewQueue, &[&self.times.dt.clone()], &[]);
        let inflows = self.admit(id, None);
        let inflows = self.held_inflows(id, &inflows);
        let mut arriving = |rate: &Cells| {
            self.draft.add(Kind::Soft(Concession::Omission), len, [rate.clone(), zero.clone()])
        };
        let arriving: Vec<Cells> = inflows.iter().map(&mut arriving).collect();
        let arriving = self.draft.rows(len, &arriving);
        let (mut taken, mut blocked) = (zero.clone(), zero.clone());
        let outflows = self.pipes(id, flat.wiring.outflows(id));
        for pipe @ Pipe { flow, .. } in
            outflows.into_iter().filter(|pipe| flat.wiring.source(pipe.flow) == Some(id))
        {
            let wanted = if flat.definition(flow).is_overflow {
                self.draft.compute(Vector::Select, len, &[&blocked, &unlimited, &zero])
            } else {
                unlimited.clone()
            };
            self.limit(pipe, Port::Wanted, wanted);
            let sink = flat.wiring.sink(flow).map(|sink| (sink, flat.definition(sink).store));
            let take = DeviceOp::Take(match sink {
                Some((_, Store::Conveyor(options) | Store::Oven(options))) => Batching {
                    whole: options.batch_integrity,
                    one_at_a_time: options.one_at_a_time,
                },
                _ => Batching::default(),
            });
            let room = self.flow(pipe, Port::Admitted);
            let [rate, most] = [&room, &unlimited].map(|room| {
                self.draft.compute_over(take, len, &[&handle, &taken, room], arriving.clone())
            });
            self.limit(pipe, Port::Drawn, rate.clone());
            // Waiting for an oven to finish is no reason to overflow.
            if matches!(sink, Some((_, Store::Conveyor(_)))) {
                blocked = self.draft.compute(Vector::Less, len, &[&rate, &most]);
            }
            taken = self.draft.compute(Vector::Add, len, &[&taken, &rate]);
        }
        let list = self.draft.rows(len, &inflows);
        let next = self.draft.compute_over(DeviceOp::AdvanceQueue, len, &[&handle, &taken], list);
        Wired { for_total: handles.clone(), handles, next }
    }
}

//! A step of a large Kalman filter, which remembers covariances that recur.

use std::collections::VecDeque;

use batc_theory::Expr;
use fearless_simd::{Level, Simd, dispatch};

use super::dense::{Dense, Gains};
use super::{Kind, Matrix, Operation, Ports, Runs};
use crate::fold::arithmetic::Doubles;
use crate::fold::emit::Emitter;
use crate::fold::gaussian::{Model, Row, Spread};
use crate::fold::layout::{Entry, Role};

/// A covariance has settled once it recurs to within this, relatively: a few dozen roundings.
const SETTLED: f64 = 2e-14;
/// Within this it is settling, and needs the method that rounds least.
const SETTLING: f64 = 1e-10;
/// For how many steps the quick method rests, once it has lost too many digits.
const REST: u32 = 16;
/// How many covariances are remembered, and so the longest cycle of actions that can settle.
const REMEMBERED: usize = 16;

/// Its inputs fill the places in order. Its outputs are the means and the log weight; those of
/// its spread are each variable's loadings and variance.
#[derive(Clone, Debug)]
pub struct Filter {
    /// The model, with its constants filled in.
    template: Model<f64>,
    offsets: Vec<Place>,
    /// What the covariance depends on, besides the one before.
    coefficients: Vec<Place>,
    covariance: Vec<Place>,
}

/// Where a number stands in a model; rows are numbered as by [`Model::row`].
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Offset { row: usize },
    Coefficient { row: usize, position: usize },
    Variance { row: usize },
}

#[derive(Clone, Debug)]
pub struct Memory {
    model: Model<f64>,
    recent: VecDeque<Remembered>,
    /// Room for the next of them.
    spare: Remembered,
    log_weights: Vec<f64>,
    dense: Dense,
    /// The steps until `dense` is tried again.
    rest: u32,
}

#[derive(Clone, Debug, Default)]
struct Remembered {
    /// The inputs that it was computed from, and the latest that were near enough to them.
    inputs: Vec<f64>,
    latest: Vec<f64>,
    /// What the careful method found, if it was used, and otherwise what the quick one did.
    spread: Option<Spread<f64>>,
    gains: Gains,
    outputs: Vec<f64>,
}

impl<N> Model<N> {
    pub(super) fn rows(&self) -> impl Iterator<Item = &Row<N>> {
        [&self.before, &self.draws, &self.readings, &self.outputs]
            .into_iter()
            .flatten()
    }

    #[inline(always)]
    fn row(&mut self, mut number: usize) -> &mut Row<N> {
        for rows in [&mut self.before, &mut self.draws, &mut self.readings] {
            if number < rows.len() {
                return &mut rows[number];
            }
            number -= rows.len();
        }
        &mut self.outputs[number]
    }

    #[inline(always)]
    fn at(&mut self, place: Place) -> &mut N {
        match place {
            Place::Offset { row } => &mut self.row(row).offset,
            Place::Coefficient { row, position } => &mut self.row(row).coefficients[position],
            Place::Variance { row } => &mut self.row(row).variance,
        }
    }
}

impl Model<f64> {
    #[inline(always)]
    fn fill(&mut self, places: &[Place], values: &[f64]) {
        for (&place, &value) in places.iter().zip(values) {
            *self.at(place) = value;
        }
    }

    /// How much the number at `place` in the covariance must change to matter at all.
    fn scale(&self, place: Place) -> f64 {
        match place {
            Place::Coefficient { row, position } => {
                let (own, on) = (&self.before[row], self.before[row].start + position);
                let scale = own.coefficients[position].abs()
                    + (own.variance / self.before[on].variance).sqrt();
                if scale.is_finite() { scale } else { 0.0 }
            }
            Place::Offset { row } | Place::Variance { row } => self.before[row].variance,
        }
    }
}

impl Memory {
    pub fn new(filter: &Filter) -> Self {
        Self {
            model: filter.template.clone(),
            recent: VecDeque::new(),
            spare: Remembered::default(),
            log_weights: Vec::new(),
            dense: Dense::new(&filter.template, &filter.covariance),
            rest: 0,
        }
    }

    /// Completes the spare step by the quick method, if that keeps its digits.
    fn spread_quickly(&mut self, coefficients: usize) -> Option<()> {
        let (dense, model, step) = (&mut self.dense, &self.model, &mut self.spare);
        let inputs = step.inputs.split_at(coefficients);
        let outputs = &mut step.outputs;
        if dispatch!(Level::new(), simd => dense.spread(simd, model, inputs, outputs)).is_none() {
            self.rest = REST;
            return None;
        }
        dense.gains(model.readings.len(), &mut step.gains);
        step.spread = None;
        Some(())
    }

    /// Completes the spare step, whose inputs the model holds.
    fn spread_carefully(&mut self) {
        let spread = dispatch!(Level::new(), simd => self.model.spread(&mut Doubles(simd)));
        let outputs = &mut self.spare.outputs;
        outputs.clear();
        for row in &spread.after {
            outputs.extend_from_slice(&row.coefficients);
            outputs.push(row.variance);
        }
        self.spare.spread = Some(spread);
    }

    /// Makes the spare step the most recent.
    fn keep_spare(&mut self) {
        let oldest = (self.recent.len() == REMEMBERED).then(|| self.recent.pop_back());
        let mut step = std::mem::replace(&mut self.spare, oldest.flatten().unwrap_or_default());
        step.latest.clone_from(&step.inputs);
        self.recent.push_front(step);
    }
}

impl Filter {
    /// Updates the covariance in `scalars`, and leaves the step's gains first in `memory`.
    pub fn spread(&self, ports: &Ports<Runs>, scalars: &mut [f64], memory: &mut Memory) {
        let recent = &memory.recent;
        let mut found = 0;
        dispatch!(Level::new(), _simd => {
            while found < recent.len() && !ports.spread_inputs.hold(scalars, &recent[found].latest) {
                found += 1;
            }
        });
        if found == recent.len() {
            ports.spread_inputs.read(scalars, &mut memory.spare.inputs);
            found = self.remember(memory);
        }
        let Memory { model, recent, .. } = memory;
        recent.swap(0, found);
        model.fill(&self.coefficients, &recent[0].inputs);
        ports.spread_outputs.write(&recent[0].outputs, scalars);
    }

    /// Where in `memory` the step from the spare's inputs is, once it has been found or computed.
    fn remember(&self, memory: &mut Memory) -> usize {
        let Memory {
            model,
            recent,
            spare,
            ..
        } = memory;
        let (inputs, count) = (&spare.inputs, self.coefficients.len());
        model.fill(&self.coefficients, inputs);
        let mut is_settling = false;
        if recent.iter().any(|it| self.may_be_near(inputs, &it.inputs)) {
            model.fill(&self.covariance, &inputs[count..]);
            let within = |tolerance| {
                let is_near = |it: &Remembered| self.is_near(model, inputs, &it.inputs, tolerance);
                recent.iter().position(is_near)
            };
            if let Some(near) = within(SETTLED) {
                recent[near].latest.clone_from(inputs);
                return near;
            }
            is_settling = within(SETTLING).is_some();
        }
        memory.rest = memory.rest.saturating_sub(1);
        if is_settling || memory.rest > 0 || memory.spread_quickly(count).is_none() {
            let covariance = &memory.spare.inputs[count..];
            memory.model.fill(&self.covariance, covariance);
            memory.spread_carefully();
        }
        memory.keep_spare();
        0
    }

    /// False where the last variance alone shows that the covariance is not settling.
    fn may_be_near(&self, now: &[f64], then: &[f64]) -> bool {
        match (self.covariance.last(), now.last(), then.last()) {
            (Some(Place::Variance { .. }), Some(now), Some(then)) => {
                (now - then).abs() <= SETTLING * now
            }
            _ => true,
        }
    }

    /// Whether `model`, which holds the inputs `now`, is relatively this near to `then`.
    fn is_near(&self, model: &Model<f64>, now: &[f64], then: &[f64], tolerance: f64) -> bool {
        let count = self.coefficients.len();
        let mut covariance = self
            .covariance
            .iter()
            .zip(&now[count..])
            .zip(&then[count..]);
        let is_near = |((&place, now), then): ((&Place, &f64), &f64)| {
            (now - then).abs() <= tolerance * model.scale(place)
        };
        now[..count] == then[..count] && covariance.all(is_near)
    }

    /// Follows [`Self::spread`].
    #[inline(always)]
    pub fn locate(
        &self,
        simd: impl Simd,
        offsets: &[f64],
        outputs: &mut Vec<f64>,
        memory: &mut Memory,
    ) {
        let Memory {
            model,
            recent,
            log_weights,
            ..
        } = memory;
        model.fill(&self.offsets, offsets);
        let Some(spread) = &recent[0].spread else {
            let log_weight = recent[0].gains.locate(simd, model, outputs);
            return outputs.push(log_weight);
        };
        log_weights.clear();
        model.locate(&mut Doubles(simd), spread, outputs, log_weights);
        outputs.push(log_weights.iter().sum());
    }
}

impl Emitter<'_> {
    /// As [`unroll`](crate::fold::joint::unroll). The outputs are `variables`, and if they are
    /// `in_place` they are written straight to their own auxiliaries.
    pub fn filter(
        &mut self,
        model: &Model<Expr>,
        variables: &[Expr],
        in_place: bool,
        log_weights: &mut Vec<Expr>,
    ) -> Vec<Entry> {
        let filter = self.filter_for(model);
        let mut model = model.clone();
        let mut operands = |places: &[Place]| -> Vec<Expr> {
            places
                .iter()
                .map(|&place| self.operand(*model.at(place)))
                .collect()
        };
        let inputs = operands(&filter.offsets);
        let spread_inputs = [operands(&filter.coefficients), operands(&filter.covariance)].concat();
        let log_weight = self.scratch();
        log_weights.extend((!model.readings.is_empty()).then_some(log_weight));
        let mut output = |role| {
            if in_place {
                self.names.of(self.arena, role)
            } else {
                self.scratch()
            }
        };
        let (mut entries, mut spread_outputs) = (Vec::new(), Vec::new());
        for (index, &of) in variables.iter().enumerate() {
            let loading = |on| {
                (
                    on,
                    output(Role::Loading {
                        of,
                        on: variables[on],
                        case: 0,
                    }),
                )
            };
            let loadings: Vec<(usize, Expr)> = (0..index).map(loading).collect();
            let (mean, variance) = (output(Role::Mean(of, 0)), output(Role::Variance(of, 0)));
            spread_outputs.extend(loadings.iter().map(|loading| loading.1).chain([variance]));
            entries.push(Entry {
                mean,
                loadings,
                variance,
                prior: None,
            });
        }
        let outputs = entries
            .iter()
            .map(|entry| entry.mean)
            .chain([log_weight])
            .collect();
        self.matrices.push(Matrix {
            ports: Ports {
                inputs,
                outputs,
                spread_inputs,
                spread_outputs,
            },
            operation: Operation(Kind::Filter(Box::new(filter))),
        });
        entries
    }

    fn filter_for(&self, model: &Model<Expr>) -> Filter {
        let value = |&number: &Expr| self.arena.constant(number).unwrap_or(f64::NAN);
        let numeric = |rows: &[Row<Expr>]| -> Vec<Row<f64>> {
            let row = |row: &Row<Expr>| Row {
                offset: value(&row.offset),
                start: row.start,
                coefficients: row.coefficients.iter().map(value).collect(),
                variance: value(&row.variance),
            };
            rows.iter().map(row).collect()
        };
        let template = Model {
            before: numeric(&model.before),
            draws: numeric(&model.draws),
            readings: numeric(&model.readings),
            outputs: numeric(&model.outputs),
            pinning: model.pinning,
        };
        let mut filter = Filter {
            template,
            offsets: Vec::new(),
            coefficients: Vec::new(),
            covariance: Vec::new(),
        };
        let waits = |number: Expr| self.arena.constant(number).is_none();
        for (row, numbers) in model.rows().enumerate() {
            filter
                .offsets
                .extend(waits(numbers.offset).then_some(Place::Offset { row }));
            let places = if row < model.before.len() {
                &mut filter.covariance
            } else {
                &mut filter.coefficients
            };
            let positions =
                (0..numbers.coefficients.len()).filter(|&it| waits(numbers.coefficients[it]));
            places.extend(positions.map(|position| Place::Coefficient { row, position }));
            places.extend(waits(numbers.variance).then_some(Place::Variance { row }));
        }
        filter
    }
}

//! A step of a large Kalman filter, which remembers covariances that recur.

use std::collections::VecDeque;

use batc_theory::Expr;
use fearless_simd::{Level, Simd, dispatch};

use super::dense::Dense;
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
enum Place {
    Offset { row: usize },
    Coefficient { row: usize, position: usize },
    Variance { row: usize },
}

#[derive(Clone, Debug)]
pub struct Memory {
    model: Model<f64>,
    recent: VecDeque<Remembered>,
    log_weights: Vec<f64>,
    dense: Dense,
    /// The steps until `dense` is tried again.
    rest: u32,
}

#[derive(Clone, Debug)]
struct Remembered {
    /// The inputs that it was computed from, and the latest that were near enough to them.
    inputs: Vec<f64>,
    latest: Vec<f64>,
    spread: Spread<f64>,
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
            log_weights: Vec::new(),
            dense: Dense::default(),
            rest: 0,
        }
    }

    fn spread(&mut self, is_settling: bool) -> Spread<f64> {
        self.rest = self.rest.saturating_sub(1);
        if self.rest == 0 && !is_settling {
            match dispatch!(Level::new(), simd => self.dense.spread(simd, &self.model)) {
                Some(spread) => return spread,
                None => self.rest = REST,
            }
        }
        dispatch!(Level::new(), simd => self.model.spread(&mut Doubles(simd)))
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
            let mut inputs = Vec::new();
            ports.spread_inputs.read(scalars, &mut inputs);
            found = self.remember(inputs, memory);
        }
        let Memory { model, recent, .. } = memory;
        recent.swap(0, found);
        model.fill(&self.coefficients, &recent[0].inputs);
        ports.spread_outputs.write(&recent[0].outputs, scalars);
    }

    /// Where in `memory` the step from these inputs is, once it has been found or computed.
    fn remember(&self, inputs: Vec<f64>, memory: &mut Memory) -> usize {
        let Memory { model, recent, .. } = memory;
        model.fill(&self.coefficients, &inputs);
        model.fill(&self.covariance, &inputs[self.coefficients.len()..]);
        let within = |tolerance| {
            let is_near = |it: &Remembered| self.is_near(model, &inputs, &it.inputs, tolerance);
            recent.iter().position(is_near)
        };
        if let Some(near) = within(SETTLED) {
            recent[near].latest = inputs;
            return near;
        }
        let is_settling = within(SETTLING).is_some();
        let spread = memory.spread(is_settling);
        memory.recent.truncate(REMEMBERED - 1);
        memory.recent.push_front(Remembered::new(spread, inputs));
        0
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
        log_weights.clear();
        model.locate(&mut Doubles(simd), &recent[0].spread, outputs, log_weights);
        outputs.push(log_weights.iter().sum());
    }
}

impl Remembered {
    fn new(spread: Spread<f64>, inputs: Vec<f64>) -> Self {
        let mut outputs = Vec::with_capacity(inputs.len());
        for row in &spread.after {
            outputs.extend_from_slice(&row.coefficients);
            outputs.push(row.variance);
        }
        Self {
            latest: inputs.clone(),
            inputs,
            spread,
            outputs,
        }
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

//! A step of a large Kalman filter, which remembers covariances that recur.

use std::collections::VecDeque;

use batc_theory::Expr;

use super::{Kind, Matrix, Operation};
use crate::fold::arithmetic::Doubles;
use crate::fold::emit::Emitter;
use crate::fold::gaussian::{Model, Row, Spread};
use crate::fold::layout::{Entry, Role};

/// A covariance has settled once it recurs to within this, relatively: a few dozen roundings.
const SETTLED: f64 = 2e-14;
/// How many covariances are remembered, and so the longest cycle of actions that can settle.
const REMEMBERED: usize = 16;

/// Its inputs fill the places in order. Its outputs are the log weight, the means, and then
/// each variable's loadings and variance.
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
    means: Vec<f64>,
    log_weights: Vec<f64>,
}

#[derive(Clone, Debug)]
struct Remembered {
    /// The inputs after the offsets, and how far each may be from its value here.
    inputs: Vec<f64>,
    slack: Vec<f64>,
    spread: Spread<f64>,
    outputs: Vec<f64>,
}

impl<N> Model<N> {
    fn rows(&self) -> impl Iterator<Item = &Row<N>> {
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
            means: Vec::new(),
            log_weights: Vec::new(),
        }
    }
}

impl Remembered {
    #[inline(always)]
    fn fits(&self, inputs: &[f64]) -> bool {
        // Whole chunks are compared without a branch, so that the loop is wide.
        const CHUNK: usize = 128;
        let mut chunks = inputs
            .chunks(CHUNK)
            .zip(self.inputs.chunks(CHUNK))
            .zip(self.slack.chunks(CHUNK));
        chunks.all(|((now, then), slack)| {
            let pairs = now.iter().zip(then).zip(slack);
            pairs.fold(true, |all, ((now, then), slack)| {
                all & ((now - then).abs() <= *slack)
            })
        })
    }
}

impl Filter {
    #[inline(always)]
    pub fn run(&self, inputs: &[f64], outputs: &mut [f64], memory: &mut Memory) {
        let Memory {
            model,
            recent,
            means,
            log_weights,
        } = memory;
        let (offsets, rest) = inputs.split_at(self.offsets.len());
        model.fill(&self.offsets, offsets);
        model.fill(&self.coefficients, rest);
        let mut found = 0;
        while found < recent.len() && !recent[found].fits(rest) {
            found += 1;
        }
        if found == recent.len() {
            recent.truncate(REMEMBERED - 1);
            recent.push_front(self.compute(model, rest));
            found = 0;
        }
        log_weights.clear();
        model.locate(&mut Doubles, &recent[found].spread, means, log_weights);
        outputs[0] = log_weights.iter().sum();
        outputs[1..][..means.len()].copy_from_slice(means);
        outputs[1 + means.len()..].copy_from_slice(&recent[found].outputs);
    }

    #[inline(always)]
    fn compute(&self, model: &mut Model<f64>, inputs: &[f64]) -> Remembered {
        model.fill(&self.covariance, &inputs[self.coefficients.len()..]);
        let spread = model.spread(&mut Doubles);
        let mut slack = vec![0.0; self.coefficients.len()];
        slack.extend(
            self.covariance
                .iter()
                .map(|&place| SETTLED * model.scale(place)),
        );
        let mut outputs = Vec::new();
        for row in &spread.after {
            outputs.extend_from_slice(&row.coefficients);
            outputs.push(row.variance);
        }
        Remembered {
            inputs: inputs.to_vec(),
            slack,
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
        let places = filter
            .offsets
            .iter()
            .chain(&filter.coefficients)
            .chain(&filter.covariance);
        let inputs = places
            .map(|&place| self.operand(*model.at(place)))
            .collect();
        let mut outputs = vec![self.scratch()];
        log_weights.extend((!model.readings.is_empty()).then_some(outputs[0]));
        let mut output = |role| {
            outputs.push(if in_place {
                self.names.of(self.arena, role)
            } else {
                self.scratch()
            });
            outputs[outputs.len() - 1]
        };
        let mut entries: Vec<Entry> = variables
            .iter()
            .map(|&it| Entry::point(output(Role::Mean(it, 0))))
            .collect();
        for (index, (&of, entry)) in variables.iter().zip(&mut entries).enumerate() {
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
            entry.loadings = (0..index).map(loading).collect();
            entry.variance = output(Role::Variance(of, 0));
        }
        self.matrices.push(Matrix {
            inputs,
            outputs,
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

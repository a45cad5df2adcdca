//! Exact answers where little is left to sample: sums over a few finite draws, and integrals over
//! one variable at a time. Wherever it cannot be sure, it gives no answer, and sampling takes over.

mod adaptive;
mod curve;
mod enclosure;
mod mass;
mod panel;
mod reduce;
mod rule;

use batc_theory::{Arena, Cell, Expr};

use crate::route::{Ending, Journey, Route};
use crate::unroll::{Unrolled, Unroller};
use crate::{Answer, Engine, Estimate, Question};
use mass::Mass;
use reduce::{Integral, MOST_NOISES, Reducer};

/// A larger integrand is left to the sampler.
const MOST_NODES: usize = 60_000;

impl Engine {
    /// An answer for each of the journey's endings that it can do, without its seed, length and times.
    pub(crate) fn by_quadrature(&self, journey: &Journey) -> Option<Vec<Option<Answer>>> {
        let mut quadrature = Quadrature {
            engine: self,
            unroller: Unroller::default(),
        };
        let mut belief = Unrolled::new(self);
        quadrature.follow(&journey.prior, &mut belief)?;
        let prior = belief.clone();
        quadrature.follow(&journey.history, &mut belief)?;
        let endings = journey.endings.iter();
        let answers = endings.map(|ending| quadrature.answer(ending, belief.clone()));
        let mut answers: Vec<Option<Answer>> = answers.collect();
        answers.iter().flatten().next()?;
        let log_prior_mass = quadrature.integrate(&prior, Vec::new())?.0.log;
        for answer in answers.iter_mut().flatten() {
            answer.log_evidence -= log_prior_mass;
        }
        Some(answers)
    }
}

struct Quadrature<'e> {
    engine: &'e Engine,
    unroller: Unroller,
}

impl Quadrature<'_> {
    fn follow(&mut self, route: &Route, belief: &mut Unrolled) -> Option<()> {
        let limit = self.unroller.arena.node_count() + MOST_NODES;
        let has_room = |arena: &Arena, belief: &Unrolled| {
            belief.noises <= MOST_NOISES && arena.node_count() + belief.log_weights.len() <= limit
        };
        let is_finished = self.unroller.follow(self.engine, route, belief, has_room);
        is_finished.ok()?.then_some(())
    }

    fn answer(&mut self, ending: &Ending, mut belief: Unrolled) -> Option<Answer> {
        let readout = &ending.readout;
        self.follow(&ending.route, &mut belief)?;
        for stage in &readout.stages {
            self.unroller
                .run(self.engine, stage, &[], &mut belief)
                .ok()?;
        }
        let arena = &mut self.unroller.arena;
        let mut quantities = Vec::new();
        for (question, output) in readout.questions.iter().zip(&readout.outputs) {
            let variance = output
                .variance
                .filter(|_| matches!(question, Question::Expect(_)));
            quantities.push(belief.value(arena, output.mean));
            quantities.push(variance.map_or(Expr::ZERO, |it| belief.value(arena, it)));
        }
        quantities.extend(
            readout
                .bonus
                .map(|it| belief.value(arena, Cell::Column(it))),
        );
        let (mut mass, method) = self.integrate(&belief, quantities)?;
        if readout.bonus.is_some() {
            mass.log -= mass.moments.last()?.mean;
        }
        let mut results = Vec::new();
        for (question, [mean, spread]) in readout.questions.iter().zip(mass.moments.as_chunks().0) {
            let sd = (mean.variance + spread.mean.max(0.0)).sqrt();
            let is_mean = matches!(question, Question::Expect(_));
            Some(mean.mean + sd).filter(|it| it.is_finite())?;
            results.push(Estimate {
                query: question.text().to_owned(),
                value: if is_mean {
                    mean.mean
                } else {
                    mean.mean.clamp(0.0, 1.0)
                },
                sd: is_mean.then_some(sd),
                exact: true,
                ..Estimate::default()
            });
        }
        Some(Answer {
            results,
            log_evidence: mass.log,
            method: format!("{method}{}", readout.folding),
            ..Answer::default()
        })
    }

    /// The belief's mass and moments, and the method in words. No mass at all is for the sampler
    /// to explain, and so is a fault.
    fn integrate(
        &mut self,
        belief: &Unrolled,
        quantities: Vec<Expr>,
    ) -> Option<(Mass, &'static str)> {
        let arena = &mut self.unroller.arena;
        // An infinite weight keeps a stretch that may hold a fault from ever looking negligible.
        let unbounded = arena.real(f64::INFINITY);
        let mut log_weights = belief.log_weights.clone();
        let faults = belief.faults.iter();
        log_weights.extend(faults.map(|&it| arena.select(it, unbounded, Expr::ZERO)));
        let integral = Integral {
            log_weights,
            quantities,
        };
        let mut reducer = Reducer::new(arena);
        let mut mass = reducer.solve(&integral).filter(|it| it.log.is_finite())?;
        mass.log += belief.shared_log_weight();
        let method = match reducer.has_integrated {
            true => "exact: quadrature over one variable at a time",
            false => "exact: a sum over the finite draws",
        };
        Some((mass, method))
    }
}

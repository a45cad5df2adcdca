//! Many lines at once, for a belief that has no samples.
//!
//! The questions become moves like the actions, so a table's rows and their answers run as one
//! [cycle](crate::cycle). At anything unusual the belief is put back, and the lines are left to
//! the general way, which samples and explains.

use batc_passes::{FAULT_SCALAR, LOG_EVIDENCE, LayoutId};
use batc_theory::{Cell, Entry};
use rustc_hash::FxHashMap;

use super::exact::{is_exact, method};
use super::{Belief, Lines};
use crate::cycle::Runner;
use crate::route::Leg;
use crate::{Engine, ExactAnswers, MoveId, Questions};

/// What the beliefs of one engine share, as they answer the same questions in bulk.
pub struct Bulk<'q> {
    pub answers: ExactAnswers,
    questions: &'q Questions,
    seed: u64,
    /// `None` for a layout that has no exact answer.
    reports: FxHashMap<LayoutId, Option<Report>>,
    latest: Option<(LayoutId, Report)>,
    legs: Vec<Leg>,
}

/// How the questions are answered in one layout.
#[derive(Clone, Copy)]
struct Report {
    id: MoveId,
    form: usize,
}

/// How far some lines have been made into legs.
struct Planned {
    lines: usize,
    end: LayoutId,
}

impl Belief {
    /// Takes in as many of the first `lines` as are exact, and gives their count. Their answers
    /// are added to those of `bulk`.
    pub fn follow_in_bulk(&mut self, engine: &mut Engine, lines: &Lines, bulk: &mut Bulk) -> usize {
        let earlier = bulk.answers.len();
        let followed = self.try_in_bulk(engine, lines, bulk);
        if followed.is_none() {
            bulk.answers.truncate(earlier);
        }
        followed.unwrap_or(0)
    }

    fn try_in_bulk(
        &mut self,
        engine: &mut Engine,
        lines: &Lines,
        bulk: &mut Bulk,
    ) -> Option<usize> {
        let ([filter], false) = (self.filters.as_mut_slice(), self.has_rivals) else {
            return None;
        };
        if engine.theory.is_populous() {
            return None;
        }
        let (layout, log_share) = (filter.layout(), filter.log_share(1));
        let island = filter.exact_island()?;
        let first = bulk.answers.len();
        let planned = bulk.plan(engine, layout, lines, self.actions);
        let last = lines.ends[planned.lines.checked_sub(1)?];
        let log_prior_mass = island.remains().log_prior_mass - log_share;
        island.save_scalars(engine.program(), &mut self.spare_scalars);
        let runner = Runner {
            program: engine.program(),
            island,
            legs: &bulk.legs,
            arguments: &lines.tape.arguments,
            position: 0,
            reports: bulk.answers.raw(),
        };
        let has_run = runner.run(&self.setup.watch).is_ok();
        if !has_run || bulk.answers.finish_from(first, log_prior_mass).is_none() {
            island.restore_scalars(&self.spare_scalars);
            return None;
        }
        filter.arrive_at(planned.end);
        self.actions += last.actions;
        Some(planned.lines)
    }
}

impl<'q> Bulk<'q> {
    pub fn new(questions: &'q Questions, seed: u64) -> Self {
        Self {
            answers: ExactAnswers::new(&questions.questions),
            questions,
            seed,
            reports: FxHashMap::default(),
            latest: None,
            legs: Vec::new(),
        }
    }

    /// Makes the legs of all the lines before the first that is not exact. They come after
    /// `earlier` actions.
    fn plan(
        &mut self,
        engine: &mut Engine,
        start: LayoutId,
        lines: &Lines,
        earlier: usize,
    ) -> Planned {
        self.legs.clear();
        let mut planned = Planned {
            lines: 0,
            end: start,
        };
        let (mut arguments, mut actions) = (lines.tape.arguments.as_slice(), 0);
        for end in &lines.ends {
            let legs = self.legs.len();
            let mut plan_line = || {
                let mut layout = planned.end;
                for &shape in &lines.tape.shapes[actions..end.actions] {
                    let arguments = arguments.split_off(..engine.theory.argument_count(shape))?;
                    layout = self.plan_action(engine, layout, Entry { shape, arguments })?;
                }
                if end.is_asked {
                    self.plan_answer(engine, layout, earlier + end.actions)?;
                }
                Some(layout)
            };
            let Some(layout) = plan_line() else {
                self.legs.truncate(legs);
                break;
            };
            (planned.lines, planned.end, actions) = (planned.lines + 1, layout, end.actions);
        }
        planned
    }

    /// The layout after the action.
    #[inline]
    fn plan_action(&mut self, engine: &mut Engine, at: LayoutId, entry: Entry) -> Option<LayoutId> {
        let step = engine.steps.of_entry(&mut engine.theory, entry).ok()?;
        let id = engine.move_for(at, step).ok()?;
        let compiled = engine.compiled(id);
        self.legs.push(Leg {
            id,
            arguments: entry.arguments.len() as u32,
        });
        (!compiled.summary.varies()).then_some(compiled.next)
    }

    #[inline]
    fn plan_answer(&mut self, engine: &mut Engine, at: LayoutId, actions: usize) -> Option<()> {
        let Report { id, form } = match self.latest {
            Some((layout, report)) if layout == at => report,
            _ => self.report_at(engine, at)?,
        };
        self.legs.push(Leg { id, arguments: 0 });
        self.answers.begin(form, actions);
        Some(())
    }

    fn report_at(&mut self, engine: &mut Engine, at: LayoutId) -> Option<Report> {
        if !self.reports.contains_key(&at) {
            let report = self.compile_report(engine, at);
            self.reports.insert(at, report);
        }
        Some(self.latest.insert((at, self.reports[&at]?)).1)
    }

    fn compile_report(&mut self, engine: &mut Engine, at: LayoutId) -> Option<Report> {
        let readout = engine.readout(at, self.questions).ok();
        let readout = readout.filter(|it| is_exact(it))?;
        let mut scalars = vec![LOG_EVIDENCE];
        for output in &readout.outputs {
            // While nothing has gone wrong, that scalar holds 0.
            let variance = output.variance.unwrap_or(Cell::Scalar(FAULT_SCALAR));
            for cell in [output.mean, variance] {
                let Cell::Scalar(scalar) = cell else {
                    return None;
                };
                scalars.push(scalar);
            }
        }
        Some(Report {
            id: engine.report(at, self.questions, scalars)?,
            form: self.answers.add_form(method(&readout), self.seed),
        })
    }
}

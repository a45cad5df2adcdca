//! Many lines at once, for a belief that has no samples.
//!
//! The questions become moves like the actions, so a table's rows and their answers run as one
//! [cycle](crate::cycle). At anything unusual the belief is put back, and the lines are left to
//! the general way, which samples and explains.

use std::ops::Range;

use batc_passes::{FAULT_SCALAR, LOG_EVIDENCE, LayoutId};
use batc_theory::{Cell, Entry};
use rustc_hash::FxHashMap;

use super::exact::{is_exact, method};
use super::{Belief, Lines};
use crate::cycle::Runner;
use crate::route::Leg;
use crate::{Answer, Engine, Estimate, MoveId, Question, Questions};

/// Exact answers to the same questions, kept as bare numbers.
pub struct ExactAnswers<'q> {
    questions: &'q Questions,
    /// `None` for a layout that has no exact answer.
    by_layout: FxHashMap<LayoutId, Option<usize>>,
    latest: Option<(LayoutId, usize)>,
    forms: Vec<Form>,
    legs: Vec<Leg>,
    asked: Vec<Asked>,
    /// For each answer, the log evidence, and then each question's value and standard deviation.
    numbers: Vec<f64>,
}

/// How the questions are answered in one layout.
struct Form {
    report: MoveId,
    /// Its numbers are those of the answer that was taken last.
    answer: Answer,
}

struct Asked {
    form: usize,
    actions: usize,
}

/// How far some lines have been made into legs.
struct Planned {
    lines: usize,
    end: LayoutId,
}

impl Belief {
    /// Takes in as many of the first `lines` as are exact, and gives their count. Their answers
    /// are added to `answers`.
    pub fn follow_in_bulk(
        &mut self,
        engine: &mut Engine,
        lines: &Lines,
        answers: &mut ExactAnswers,
    ) -> usize {
        let earlier = answers.len();
        let followed = self.try_in_bulk(engine, lines, answers);
        if followed.is_none() {
            answers.truncate(earlier);
        }
        followed.unwrap_or(0)
    }

    fn try_in_bulk(
        &mut self,
        engine: &mut Engine,
        lines: &Lines,
        answers: &mut ExactAnswers,
    ) -> Option<usize> {
        let ([filter], false) = (self.filters.as_mut_slice(), self.has_rivals) else {
            return None;
        };
        if engine.theory.is_populous() {
            return None;
        }
        let (layout, log_share) = (filter.layout(), filter.log_share(1));
        let island = filter.exact_island()?;
        let first = answers.len();
        let planned = answers.plan(engine, layout, lines, self.actions);
        let last = lines.ends[planned.lines.checked_sub(1)?];
        let log_prior_mass = island.remains().log_prior_mass - log_share;
        for form in &mut answers.forms {
            form.answer.seed = self.setup.seed;
        }
        island.save_scalars(engine.program(), &mut self.spare_scalars);
        let runner = Runner {
            program: engine.program(),
            island,
            legs: &answers.legs,
            arguments: &lines.tape.arguments,
            position: 0,
            reports: &mut answers.numbers,
        };
        if runner.run(&self.setup.watch).is_err() || !answers.are_finite_from(first) {
            island.restore_scalars(&self.spare_scalars);
            return None;
        }
        answers.finish_from(first, log_prior_mass);
        filter.arrive_at(planned.end);
        self.actions += last.actions;
        Some(planned.lines)
    }
}

impl<'q> ExactAnswers<'q> {
    /// All that it is given must belong to one engine.
    pub fn new(questions: &'q Questions) -> Self {
        Self {
            questions,
            by_layout: FxHashMap::default(),
            latest: None,
            forms: Vec::new(),
            legs: Vec::new(),
            asked: Vec::new(),
            numbers: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.asked.len()
    }

    pub fn is_empty(&self) -> bool {
        self.asked.is_empty()
    }

    pub fn truncate(&mut self, count: usize) {
        self.asked.truncate(count);
        self.numbers.truncate(count * self.width());
    }

    /// The answer at `index`.
    #[inline]
    pub fn take(&mut self, index: usize) -> &Answer {
        let (asked, width) = (&self.asked[index], self.width());
        let numbers = &self.numbers[index * width..][..width];
        let answer = &mut self.forms[asked.form].answer;
        (answer.actions, answer.log_evidence) = (asked.actions, numbers[0]);
        for (result, &[value, sd]) in answer.results.iter_mut().zip(numbers[1..].as_chunks().0) {
            (result.value, result.sd) = (value, result.sd.and(Some(sd)));
        }
        answer
    }

    pub fn log_evidences(&self, answers: Range<usize>) -> impl Iterator<Item = f64> {
        self.column(answers, 0)
    }

    pub fn values(&self, answers: Range<usize>, question: usize) -> impl Iterator<Item = f64> {
        self.column(answers, 1 + 2 * question)
    }

    /// They are 0 for a degree of belief.
    pub fn sds(&self, answers: Range<usize>, question: usize) -> impl Iterator<Item = f64> {
        self.column(answers, 2 + 2 * question)
    }

    #[inline]
    fn column(&self, answers: Range<usize>, column: usize) -> impl Iterator<Item = f64> {
        let width = self.width();
        let numbers = &self.numbers[answers.start * width..answers.end * width];
        numbers.chunks_exact(width).map(move |row| row[column])
    }

    #[inline]
    fn width(&self) -> usize {
        1 + 2 * self.questions.exprs.len()
    }

    /// Turns the masses, means and variances that were reported into what an answer holds.
    fn finish_from(&mut self, first: usize, log_prior_mass: f64) {
        let width = self.width();
        for row in self.numbers[first * width..].chunks_exact_mut(width) {
            row[0] -= log_prior_mass;
            let pairs = row[1..].as_chunks_mut().0.iter_mut();
            for ([value, spread], question) in pairs.zip(&self.questions.questions) {
                match question {
                    Question::Bel(_) => (*value, *spread) = (value.clamp(0.0, 1.0), 0.0),
                    Question::Expect(_) => *spread = spread.max(0.0).sqrt(),
                }
            }
        }
    }

    fn are_finite_from(&self, first: usize) -> bool {
        let numbers = &self.numbers[first * self.width()..];
        // With no early exit, the loop is wide.
        numbers.iter().fold(true, |all, it| all & it.is_finite())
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
        let form = match self.latest {
            Some((layout, form)) if layout == at => form,
            _ => self.form_at(engine, at)?,
        };
        self.legs.push(Leg {
            id: self.forms[form].report,
            arguments: 0,
        });
        self.asked.push(Asked { form, actions });
        Some(())
    }

    fn form_at(&mut self, engine: &mut Engine, at: LayoutId) -> Option<usize> {
        let form = *self.by_layout.entry(at).or_insert_with(|| {
            self.forms.push(Form::new(engine, at, self.questions)?);
            Some(self.forms.len() - 1)
        });
        self.latest = Some((at, form?));
        form
    }
}

impl Form {
    fn new(engine: &mut Engine, at: LayoutId, questions: &Questions) -> Option<Self> {
        let readout = engine
            .readout(at, questions)
            .ok()
            .filter(|it| is_exact(it))?;
        let mut reports = vec![LOG_EVIDENCE];
        for output in &readout.outputs {
            // While nothing has gone wrong, that scalar holds 0.
            let variance = output.variance.unwrap_or(Cell::Scalar(FAULT_SCALAR));
            for cell in [output.mean, variance] {
                let Cell::Scalar(scalar) = cell else {
                    return None;
                };
                reports.push(scalar);
            }
        }
        let blank = |question: &Question| Estimate {
            query: question.text().to_owned(),
            sd: matches!(question, Question::Expect(_)).then_some(0.0),
            exact: true,
            ..Estimate::default()
        };
        Some(Self {
            report: engine.report(at, questions, reports)?,
            answer: Answer {
                results: readout.questions.iter().map(blank).collect(),
                method: method(&readout),
                ..Answer::default()
            },
        })
    }
}

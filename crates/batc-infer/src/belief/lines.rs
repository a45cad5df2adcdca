//! Lines of actions that wait to be run together.

use batc_theory::Tape;

use super::Belief;
use crate::{Engine, Error, Questions};

#[derive(Default)]
pub struct Lines {
    pub(super) tape: Tape,
    pub(super) ends: Vec<LineEnd>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct LineEnd {
    /// How many of the tape's actions, and of its numbers, come before it.
    pub actions: usize,
    pub arguments: usize,
    /// Whether the questions are asked there.
    pub is_asked: bool,
}

impl Lines {
    /// Adds `count` lines that have equal shares of `tape`. The questions are asked after those
    /// whose positions `is_asked` accepts.
    #[inline]
    pub fn push(&mut self, tape: &Tape, count: usize, is_asked: impl Fn(usize) -> bool) {
        let (actions, arguments) = (self.tape.shapes.len(), self.tape.arguments.len());
        let each = |total: usize| if count > 1 { total / count } else { total };
        let each = (each(tape.shapes.len()), each(tape.arguments.len()));
        self.tape.shapes.extend_from_slice(&tape.shapes);
        self.tape.arguments.extend_from_slice(&tape.arguments);
        self.ends.extend((0..count).map(|line| LineEnd {
            actions: actions + (line + 1) * each.0,
            arguments: arguments + (line + 1) * each.1,
            is_asked: is_asked(line),
        }));
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn clear(&mut self) {
        self.tape.clear();
        self.ends.clear();
    }
}

impl Belief {
    /// [Plans](Self::plan) each of `lines` from the one at `first` on, up to any mistake.
    pub fn plan_lines(
        &mut self,
        engine: &mut Engine,
        lines: &Lines,
        first: usize,
        questions: &Questions,
    ) -> Result<(), Error> {
        let mut start = lines.ends[..first].last().copied().unwrap_or_default();
        let (all, mut line) = (&lines.tape, Tape::default());
        for &end in &lines.ends[first..] {
            all.shapes[start.actions..end.actions].clone_into(&mut line.shapes);
            all.arguments[start.arguments..end.arguments].clone_into(&mut line.arguments);
            self.plan(engine, &line, end.is_asked.then_some(questions))?;
            start = end;
        }
        Ok(())
    }
}

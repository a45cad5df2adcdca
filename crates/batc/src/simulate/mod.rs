//! Running a plan in a drawn world, to make a log whose truth is known.

mod script;
mod trace;

use std::io::{self, Write};

use batc_infer::{Engine, World};
use batc_theory::{Entry, HistoryReader, Tape};

use crate::{Diagnostic, Error, History, Sampling, Theory};
pub use script::LogFormat;
use script::{Log, Spelled};
use trace::Trace;

/// A plan to run, in which each `_` is a reading to draw.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The plan.
    pub history: History,
    /// How many times it is run, one after another in the same world.
    pub repeat: u64,
    /// How the plan is written out.
    pub format: LogFormat,
    /// Its seed fixes the world. A prior with weights is drawn from among this many samples.
    pub sampling: Sampling,
}

/// What happened in a drawn world.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Simulated {
    /// The plan, line for line, with every reading filled in.
    pub plan: String,
    /// A table of each action and the state after it, as `learn actions` reads one.
    pub trace: String,
}

impl From<History> for Simulation {
    fn from(history: History) -> Self {
        Self {
            history,
            repeat: 1,
            format: LogFormat::Plan,
            sampling: Sampling::default(),
        }
    }
}

/// A failure to simulate, or to write the result.
#[derive(Debug, thiserror::Error)]
pub enum SimulationError {
    /// The theory or the plan is at fault.
    #[error(transparent)]
    Run(#[from] Error),
    /// The output is at fault.
    #[error(transparent)]
    Write(#[from] io::Error),
}

impl From<Diagnostic> for SimulationError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Run(diagnostic.into())
    }
}

struct Run<'a> {
    world: World,
    log: Log<'a>,
    trace: Option<Trace<'a>>,
    readings: Vec<f64>,
    spelled: Spelled,
}

impl Theory {
    /// Draws a world, and runs the plan in it. An action that is impossible there is an error.
    pub fn simulate(&self, simulation: &Simulation) -> Result<Simulated, Error> {
        let mut trace = Vec::new();
        let plan = self.simulate_in_memory(simulation, Some(&mut trace))?;
        let trace = String::from_utf8_lossy(&trace).into_owned();
        Ok(Simulated { plan, trace })
    }

    /// The plan of [`Self::simulate`], without the work of a trace.
    pub fn simulate_plan(&self, simulation: &Simulation) -> Result<String, Error> {
        self.simulate_in_memory(simulation, None)
    }

    fn simulate_in_memory(
        &self,
        simulation: &Simulation,
        trace: Option<&mut Vec<u8>>,
    ) -> Result<String, Error> {
        let mut plan = Vec::new();
        let trace = trace.map(|it| it as &mut dyn Write);
        match self.simulate_into(simulation, &mut plan, trace) {
            Err(SimulationError::Run(error)) => Err(error),
            Err(SimulationError::Write(error)) => Err(Diagnostic::new(error.to_string()).into()),
            Ok(()) => Ok(String::from_utf8_lossy(&plan).into_owned()),
        }
    }

    /// Like [`Self::simulate`], but it writes as it goes.
    pub fn simulate_into<'a>(
        &self,
        simulation: &Simulation,
        plan: &'a mut dyn Write,
        trace: Option<&'a mut dyn Write>,
    ) -> Result<(), SimulationError> {
        if simulation.history.by.is_some() {
            return Err(
                Diagnostic::new("a simulation has one history, and `--by` makes several").into(),
            );
        }
        let engine = &mut self.session().engine;
        let mut reader = HistoryReader::open(&mut engine.theory, &simulation.history)?;
        let mut world = World::new(engine, &simulation.sampling)?;
        let trace = trace.map(|out| Trace::begin(engine, &mut world, out));
        let mut run = Run {
            trace: trace.transpose()?,
            world,
            log: Log::new(simulation.format, plan),
            readings: Vec::new(),
            spelled: Spelled::default(),
        };
        let (mut line, mut lines) = (Tape::default(), Vec::new());
        while reader.read_line(&mut engine.theory, &mut line)?.is_some() {
            run.line(engine, &line)?;
            lines.extend((simulation.repeat > 1).then(|| line.clone()));
            line.clear();
        }
        for _ in (1..simulation.repeat).take_while(|_| !lines.is_empty()) {
            lines.iter().try_for_each(|line| run.line(engine, line))?;
        }
        run.trace.iter_mut().try_for_each(Trace::flush)?;
        Ok(run.log.flush()?)
    }
}

impl Run<'_> {
    fn line(&mut self, engine: &mut Engine, line: &Tape) -> Result<(), SimulationError> {
        let mut rest = line.arguments.as_slice();
        for &shape in &line.shapes {
            let arguments = rest.split_off(..engine.theory.argument_count(shape));
            let entry = Entry {
                shape,
                arguments: arguments.unwrap_or_default(),
            };
            self.world.act(engine, entry, &mut self.readings)?;
            self.spelled.set(&mut engine.theory, entry, &self.readings);
            self.log.add(&engine.theory, &self.spelled);
            if let Some(trace) = &mut self.trace {
                trace.add(engine, &mut self.world, self.spelled.text())?;
            }
        }
        self.log.end_line()
    }
}

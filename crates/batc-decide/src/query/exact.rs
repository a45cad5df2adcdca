//! A program's runs as a Markov chain over the states that it reaches.

use batc_infer::{Answer, Engine, Error, Estimate, Question, Questions};
use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr, Function};

use super::{Projection, Trial, endless, idles, long_run_warning, recursive, timed};
use crate::chain::{Allowance, Chain, Trap};
use crate::machine::Machine;
use crate::outset::Outset;
use crate::program::{Ending, Program};
use crate::solve::DEFAULT_BUDGET_MIB;
use crate::space::{Bounds, Graph, Halt, Kind, MOST_WORLDS, Space, Worlds, mean};

/// The numbers of states at which the search looks at how much probability is still ahead of it.
const PAUSES: [usize; 7] = [
    1 << 12,
    1 << 15,
    1 << 18,
    1 << 20,
    1 << 22,
    1 << 23,
    1 << 24,
];
/// It gives up once actions have led to this many. A large policy has more between its tests.
const MOST_ARRIVALS: usize = 1 << 21;
/// It gives up at once where one action seems to have this many successors.
const HOPELESS: f64 = 1e9;
/// Runs that go further may be left out when they are this unlikely,
const NEGLIGIBLE_MASS: f64 = 1e-14;
/// and when they could move an answer only this much, were they like the most extreme so far.
const NEGLIGIBLE_SHIFT: f64 = 1e-11;
/// The steps through an edge that solving may take: several seconds.
const MOST_WORK: usize = 5_000_000_000;

/// Where runs end.
#[derive(Default)]
pub struct Fates {
    /// The probability of ending in each state.
    pub masses: Vec<f64>,
    pub stuck: f64,
    pub reward: f64,
    /// The probability of reaching a state that has not been expanded.
    pub lost: f64,
    /// The probability of never ending.
    pub endless: f64,
}

pub fn project(
    engine: &mut Engine,
    program: Program,
    trial: &Trial,
    outset: &Outset,
) -> Result<Projection, Halt> {
    let asked = trial.questions.roots();
    let machine = Machine::new(
        &mut engine.theory,
        program,
        &asked,
        outset.situation.as_ref(),
    )?;
    let inputs = machine.inputs(&mut engine.theory, &asked)?;
    let search = Search {
        moments: moments_of(engine, trial.questions)?,
        worlds: Worlds::at(engine, outset, &inputs, MOST_WORLDS)?,
        outset,
        trial,
    };
    let may_summarise =
        machine.variables.contains(&machine.stack) && trial.outlook.horizon.is_none();
    let mut space = search.space(engine, machine, DEFAULT_BUDGET_MIB)?;
    for pause in PAUSES {
        let is_whole = space.explore(engine, pause)?;
        if space.forecast() > HOPELESS {
            break;
        }
        if let Some(fates) = fates(&space.graph, trial, is_whole)?
            && let Some(projection) = search.conclude(engine, &space, &fates)?
        {
            return Ok(projection);
        }
        if space.arrivals > MOST_ARRIVALS {
            break;
        }
        if may_summarise
            && pause == PAUSES[1]
            && let Some(projection) =
                search.without_stacks(engine, space.machine.program.clone())?
        {
            return Ok(projection);
        }
    }
    Err(inexact("there are too many states"))
}

struct Search<'a> {
    trial: &'a Trial<'a>,
    moments: Vec<Expr>,
    worlds: Worlds,
    outset: &'a Outset<'a>,
}

impl Search<'_> {
    fn space(
        &self,
        engine: &mut Engine,
        machine: Machine,
        budget_mib: usize,
    ) -> Result<Space, Halt> {
        let bounds = Bounds {
            horizon: self.trial.outlook.horizon,
            bytes: budget_mib << 20,
            watch: self.trial.sampling.watch.clone(),
        };
        Space::new(engine, machine, &self.worlds, bounds)
    }

    /// Where stacks are too many, the states in which calls begin may still be few.
    fn without_stacks(
        &self,
        engine: &mut Engine,
        program: Program,
    ) -> Result<Option<Projection>, Halt> {
        let (asked, situation) = (self.trial.questions.roots(), self.outset.situation.as_ref());
        let machine = Machine::new(&mut engine.theory, program, &asked, situation)?;
        let mut space = self.space(engine, machine, DEFAULT_BUDGET_MIB / 16)?;
        space.summarise_calls();
        match space.explore(engine, PAUSES[2]) {
            Ok(true) => {}
            Ok(false) | Err(Halt::Inexact(_)) => return Ok(None),
            Err(failure) => return Err(failure),
        }
        let mut allowance = Allowance {
            work: MOST_WORK,
            watch: self.trial.sampling.watch.clone(),
        };
        let fates = recursive::fates(&space, self.trial.outlook.discount, &mut allowance);
        fates.map_or(Ok(None), |fates| self.conclude(engine, &space, &fates))
    }

    /// `None` if the runs that go past the states so far could matter.
    fn conclude(
        &self,
        engine: &mut Engine,
        space: &Space,
        fates: &Fates,
    ) -> Result<Option<Projection>, Halt> {
        if fates.lost > NEGLIGIBLE_MASS {
            return Ok(None);
        }
        let (results, extreme) = read(
            engine,
            space,
            &fates.masses,
            self.trial.questions,
            &self.moments,
        )?;
        let (least, greatest) = space.graph.reward_range();
        if fates.lost * extreme.max(greatest - least).max(fates.reward.abs()) > NEGLIGIBLE_SHIFT {
            return Ok(None);
        }
        let rest = if fates.lost == 0.0 {
            ""
        } else {
            ", past which no run is likely to go"
        };
        let is_about_long_runs = fates.endless > 0.0 && !results.is_empty();
        let answer = Answer {
            results,
            log_evidence: self.worlds.log_evidence,
            method: format!(
                "exact: {} states of the program{rest}",
                space.graph.state_count()
            ),
            warnings: Vec::from_iter(is_about_long_runs.then(|| long_run_warning(fates.endless))),
            ..Answer::default()
        };
        Ok(Some(Projection {
            answer,
            stuck: fates.stuck.min(1.0),
            expected_reward: fates.reward,
            ..Projection::default()
        }))
    }
}

fn inexact(why: &str) -> Halt {
    Halt::Inexact(Error::no_answer(why))
}

/// `None` if the states so far are too slow to solve, though more may be found.
fn fates(graph: &Graph, trial: &Trial, is_whole: bool) -> Result<Option<Fates>, Halt> {
    let watch = &trial.sampling.watch;
    let work = if is_whole {
        MOST_WORK
    } else {
        64 * (graph.edges.len() + (1 << 16))
    };
    let mut allowance = Allowance {
        work,
        watch: watch.clone(),
    };
    let fates = match trial.outlook.horizon {
        Some(horizon) => timed::fates(graph, horizon, trial.outlook.discount, &mut allowance)?,
        None => lasting_fates(graph, trial, &mut allowance)?,
    };
    match fates {
        None if watch.is_cancelled() => Err(Error::Interrupted.into()),
        None if is_whole => Err(inexact("the states are too slow to solve")),
        fates => Ok(fates),
    }
}

fn lasting_fates(
    graph: &Graph,
    trial: &Trial,
    allowance: &mut Allowance,
) -> Result<Option<Fates>, Error> {
    let (only_row, discount) = (|state| graph.rows_at(state).next(), trial.outlook.discount);
    let chain = graph.chain(only_row, 1.0);
    let acts = |&state: &u32| only_row(state).is_some_and(|it| graph.row(it).kind == Kind::Acts);
    for states in chain.closed_components(graph.start.iter().map(|it| it.target)) {
        if !states.iter().any(acts) {
            return Err(idles());
        } else if discount == 1.0 {
            return Err(endless("it can reach states from which it never ends"));
        }
    }
    let Some(traffic) = chain.traffic(&graph.start, allowance) else {
        return Ok(None);
    };
    let mut fates = Fates {
        masses: vec![0.0; graph.state_count()],
        ..Fates::default()
    };
    for (state, &mass) in graph.states().zip(&traffic.visits) {
        match only_row(state).map(|it| graph.row(it).kind) {
            Some(Kind::Ends(ending)) => fates.end(state, mass, ending),
            Some(_) => {}
            None => fates.lost += mass,
        }
    }
    fates.endless = traffic.traps.iter().map(|it| it.mass).sum();
    let mut asked_traps = traffic
        .traps
        .iter()
        .filter(|_| !trial.questions.questions.is_empty());
    let visits = asked_traps
        .try_for_each(|trap| fates.linger(graph, &chain, trap, allowance))
        .and_then(|()| match discount {
            1.0 => Some(traffic.visits),
            _ => Some(
                graph
                    .chain(only_row, discount)
                    .traffic(&graph.start, allowance)?
                    .visits,
            ),
        });
    Ok(visits.map(|visits| Fates {
        reward: graph.total(&visits, only_row, |row| row.reward),
        ..fates
    }))
}

impl Fates {
    pub fn end(&mut self, state: u32, mass: f64, ending: Ending) {
        self.masses[state as usize] += mass;
        self.stuck += if ending == Ending::Stuck { mass } else { 0.0 };
    }

    /// Spreads a trap's mass over the states that its actions lead to in the long run.
    fn linger(
        &mut self,
        graph: &Graph,
        chain: &Chain,
        trap: &Trap,
        allowance: &mut Allowance,
    ) -> Option<()> {
        let rows = trap.states.iter().map(|&it| graph.rows_at(it).start);
        let mut acting: Vec<(u32, f64)> =
            rows.zip(chain.shares(&trap.states, allowance)?).collect();
        acting.retain(|&(row, _)| graph.row(row).kind == Kind::Acts);
        let total: f64 = acting.iter().map(|it| it.1).sum();
        for (row, share) in acting {
            for edge in graph.edges_of(row) {
                self.masses[edge.target as usize] += trap.mass * share / total * edge.chance;
            }
        }
        Some(())
    }
}

/// For each question its mean and variance in one state, which differs from 0 only if it draws,
/// and then the questions' fault.
fn moments_of(engine: &mut Engine, questions: &Questions) -> Result<Vec<Expr>, Halt> {
    let arena = &mut engine.theory.arena;
    let mut moments = Vec::new();
    for &expr in &questions.exprs {
        let centre =
            mean(arena, expr).filter(|_| !arena.contains(questions.fault, Contents::NOISE));
        let spread = centre.and_then(|centre| {
            let gap = arena.call(Function::Sub, &[expr, centre]);
            let square = arena.product([gap, gap]);
            mean(arena, square)
        });
        let (centre, spread) = centre
            .zip(spread)
            .ok_or_else(|| inexact("a question draws"))?;
        moments.extend([centre, spread]);
    }
    moments.push(questions.fault);
    Ok(moments)
}

/// The answers, and the greatest square of a value that they met.
fn read(
    engine: &mut Engine,
    space: &Space,
    masses: &[f64],
    questions: &Questions,
    moments: &[Expr],
) -> Result<(Vec<Estimate>, f64), Error> {
    let states: Vec<u32> = space
        .graph
        .states()
        .filter(|&it| masses[it as usize] > 0.0)
        .collect();
    let mut lists = space.evaluate(engine, moments, &states)?;
    if let Some(code) = lists
        .pop()
        .unwrap_or_default()
        .into_iter()
        .find(|&it| it != 0.0)
    {
        return Err(engine.theory.explain_fault(code, "in a query").into());
    }
    let weights = || states.iter().map(|&it| masses[it as usize]);
    let total: f64 = weights().sum();
    let average = |values: &mut dyn Iterator<Item = f64>| {
        weights().zip(values).map(|(w, it)| w * it).sum::<f64>() / total
    };
    let (mut results, mut extreme) = (Vec::new(), 0.0);
    for (question, [centres, spreads]) in questions.questions.iter().zip(lists.as_chunks().0) {
        let value = average(&mut centres.iter().copied());
        let variance = average(
            &mut centres
                .iter()
                .zip(spreads)
                .map(|(it, spread)| (it - value).powi(2) + spread),
        );
        if !value.is_finite() {
            return Err(Diagnostic::new(format!(
                "`{}` is NaN or infinite where a run ends",
                question.text()
            ))
            .into());
        }
        extreme = centres.iter().map(|it| it * it).fold(extreme, f64::max);
        results.push(Estimate {
            query: question.text().to_owned(),
            value: if matches!(question, Question::Bel(_)) {
                value.clamp(0.0, 1.0)
            } else {
                value
            },
            sd: matches!(question, Question::Expect(_)).then(|| variance.sqrt()),
            exact: true,
            ..Estimate::default()
        });
    }
    Ok((results, extreme))
}

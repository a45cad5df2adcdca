//! The worlds in which sampled runs begin.

use batc_infer::{Belief, Effort, Engine, Error, Questions, Sampling};
use batc_jit::{Code, Memory};
use batc_passes::Method;
use batc_theory::{Expr, Tape};

use crate::outset::Outset;
use crate::query::Trial;
use crate::space::{Halt, Worlds};

/// Past this, drawing worlds is quicker than listing them.
const MOST_WORLDS: usize = 1 << 16;
/// The fewest samples with which a belief follows a history for the sake of drawing from it.
const SMALLEST_BELIEF: u64 = 1 << 14;

/// The values of some fluents after a history.
pub enum Source {
    /// Every world, with the running sums of their probabilities.
    Listed { worlds: Worlds, sums: Vec<f64> },
    /// Code draws them.
    Described { code: Code, log_evidence: f64 },
    /// They are drawn from a belief, a round at a time.
    Believed { fluents: Questions, prior: usize },
}

/// The worlds for one round of runs, in groups that share no sample.
pub struct Supply<'s> {
    source: &'s Source,
    pub groups: Vec<Group>,
    pub log_evidence: f64,
}

#[derive(Clone, Default)]
pub struct Group {
    pub count: u64,
    /// If they have been drawn already, each fluent's value in each world.
    values: Vec<Vec<f64>>,
}

impl Source {
    /// `columns` are those of the `fluents`.
    pub fn new(
        engine: &mut Engine,
        trial: &Trial,
        outset: &Outset,
        fluents: &[Expr],
        columns: &[u32],
    ) -> Result<Self, Error> {
        if let Some((values, log_evidence)) = outset.described(&mut engine.theory, fluents) {
            let stores: Vec<(u32, Expr)> = columns.iter().copied().zip(values).collect();
            let code = crate::columns::compile(engine, std::iter::empty(), &stores)?;
            return Ok(Self::Described { code, log_evidence });
        }
        let Outset { history, prior, .. } = *outset;
        let is_listable = trial.sampling.method == Method::Auto || history.is_empty();
        match is_listable.then(|| Worlds::at(engine, outset, fluents, MOST_WORLDS)) {
            Some(Ok(worlds)) => {
                let mut sums = worlds.chances.clone();
                (1..sums.len()).for_each(|it| sums[it] += sums[it - 1]);
                Ok(Self::Listed { worlds, sums })
            }
            Some(Err(Halt::Failed(error))) => Err(error),
            _ => Ok(Self::Believed {
                fluents: Questions::values_of(fluents.to_vec()),
                prior,
            }),
        }
    }

    /// Whether worlds may be copies of one sample, so that errors must come from whole groups.
    pub fn repeats(&self) -> bool {
        matches!(self, Self::Believed { .. })
    }

    /// `count` worlds. Each `round` has its own.
    pub fn supply(
        &self,
        engine: &mut Engine,
        history: &Tape,
        sampling: &Sampling,
        round: u64,
        count: u64,
    ) -> Result<Supply<'_>, Error> {
        /// Enough to keep many threads busy.
        const GROUPS: u64 = 64;
        const SMALLEST_GROUP: u64 = 512;
        let (fluents, prior) = match self {
            Self::Believed { fluents, prior } => (fluents, *prior),
            &(Self::Described { log_evidence, .. }
            | Self::Listed {
                worlds: Worlds { log_evidence, .. },
                ..
            }) => {
                let parts = count.div_ceil(SMALLEST_GROUP).min(GROUPS);
                let group = |index| Group {
                    count: count / parts + u64::from(index < count % parts),
                    values: Vec::new(),
                };
                return Ok(Supply {
                    source: self,
                    groups: (0..parts).map(group).collect(),
                    log_evidence,
                });
            }
        };
        let sampling = Sampling {
            effort: Effort::Samples(count.max(SMALLEST_BELIEF)),
            seed: (!sampling.seed).rotate_left(32) ^ round,
            ..sampling.clone()
        };
        let mut belief = Belief::under(engine, &sampling, prior)?;
        belief.look_ahead(engine)?;
        belief.act(engine, history)?;
        let log_evidence = belief
            .ask(engine, &Questions::values_of(Vec::new()))?
            .log_evidence;
        let draws = belief.draw(engine, fluents, count as usize)?;
        let empty = Group {
            count: 0,
            values: vec![Vec::new(); draws.values.len()],
        };
        let mut groups = vec![empty; draws.origins.iter().max().map_or(0, |last| last + 1)];
        for (world, &origin) in draws.origins.iter().enumerate() {
            groups[origin].count += 1;
            groups[origin]
                .values
                .iter_mut()
                .zip(&draws.values)
                .for_each(|(own, all)| own.push(all[world]));
        }
        groups.retain(|group| group.count > 0);
        Ok(Supply {
            source: self,
            groups,
            log_evidence,
        })
    }
}

impl Supply<'_> {
    /// Fills the fluents' `columns` with the worlds of a group, from its `first`.
    pub fn fill(&self, group: &Group, first: u64, memory: &mut Memory, columns: &[u32]) {
        if let Source::Described { code, .. } = self.source {
            return code.run(&[], memory);
        }
        let count = memory.samples();
        let Source::Listed { worlds, sums } = self.source else {
            for (values, &column) in group.values.iter().zip(columns) {
                memory
                    .column_mut(column)
                    .copy_from_slice(&values[first as usize..][..count]);
            }
            return;
        };
        let mut pick = |_| {
            let point = memory.uniform();
            worlds.values(sums[..sums.len() - 1].partition_point(|&sum| sum < point))
        };
        let picks: Vec<&[f64]> = (0..if sums.len() == 1 { 1 } else { count })
            .map(&mut pick)
            .collect();
        for (fluent, &column) in columns.iter().enumerate() {
            match (memory.column_mut(column), &picks[..]) {
                (cells, [only]) => cells.fill(only[fluent]),
                (cells, _) => cells
                    .iter_mut()
                    .zip(&picks)
                    .for_each(|(cell, world)| *cell = world[fluent]),
            }
        }
    }
}

//! The calls on a theory. `python/batc/_theory.py` documents them.

use std::collections::BTreeMap;

use batc::{
    Detail, Error, Fitting, LogFormat, Simulation, Solve, Source, Suggest, Tracking, Varied, Watch,
    plot_beliefs,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::agent::Agent;
use crate::answer::Answer;
use crate::belief::Belief;
use crate::errors::exception;
use crate::inputs::{self, History, Input, Outlook, Query, Sampling, arrays};
use crate::json;
use crate::waiting::wait_for;

#[pyclass(module = "batc._native", frozen)]
pub struct Theory(batc::Theory);

#[derive(IntoPyObject)]
struct Tracked<'py> {
    columns: Bound<'py, PyDict>,
    warnings: Vec<String>,
    svg: String,
}

#[derive(IntoPyObject)]
struct Solved {
    json: String,
    policy: Option<String>,
    warnings: Vec<String>,
}

#[pymethods]
impl Theory {
    #[new]
    fn new(
        py: Python,
        sources: Vec<(String, String)>,
        values: BTreeMap<String, f64>,
    ) -> PyResult<Self> {
        let sources = sources.into_iter();
        let sources = sources
            .map(|(name, text)| Source::new(name, text))
            .collect();
        wait_for(py, |_| batc::Theory::from_sources(sources, values)).map(Self)
    }

    fn fluents(&self, py: Python) -> Vec<String> {
        py.detach(|| self.0.fluents())
    }

    fn actions(&self, py: Python) -> Vec<String> {
        py.detach(|| self.0.actions())
    }

    fn code_bytes(&self, py: Python) -> usize {
        py.detach(|| self.0.code_bytes())
    }

    fn warnings(&self, py: Python) -> Vec<String> {
        let warnings = py.detach(|| self.0.warnings());
        warnings.iter().map(ToString::to_string).collect()
    }

    fn compile(&self, py: Python) -> PyResult<String> {
        json(&self.call(py, |theory, _| theory.compile())?)
    }

    fn query(&self, py: Python, query: Query) -> PyResult<Vec<Answer>> {
        let query = query.owned()?;
        let answers = self.call(py, |theory, watch| theory.query_series(&query(watch)))?;
        Ok(answers.into_iter().map(Answer::from).collect())
    }

    /// The answers, and one figure of them all.
    fn portray(&self, py: Python, query: Query) -> PyResult<(Vec<Answer>, String)> {
        let query = query.owned()?;
        self.call(py, |theory, watch| {
            let portraits = theory.portray(&query(watch), Detail::Full)?;
            let svg = plot_beliefs(&portraits)?;
            let answers = portraits.into_iter().map(|it| it.answer.into());
            Ok((answers.collect(), svg))
        })
    }

    /// For each candidate, its answer or an exception.
    fn query_plans(&self, py: Python, query: Query, plans: Input) -> PyResult<Vec<Py<PyAny>>> {
        let (query, plans) = (query.owned()?, plans.owned()?.into());
        let answers = self.call(py, move |theory, watch| {
            theory.query_plans(&query(watch), &plans)
        })?;
        let object = |answer: Result<batc::Answer, Error>| match answer {
            Ok(answer) => Answer::from(answer).into_py_any(py),
            Err(error) => Ok(exception(error).into_value(py).into_any()),
        };
        answers.into_iter().map(object).collect()
    }

    /// With `episodes` the program acts on belief, and otherwise on the true state.
    fn query_program(
        &self,
        py: Python,
        query: Query,
        program: String,
        outlook: Outlook,
        episodes: Option<u64>,
    ) -> PyResult<Answer> {
        let (query, outlook) = (query.owned()?, outlook.into());
        let projection = self.call(py, move |theory, watch| match episodes {
            Some(count) => theory.simulate_program(&program, &query(watch), outlook, count),
            None => theory.query_program(&program, &query(watch), outlook),
        })?;
        Ok(projection.into())
    }

    fn belief(&self, py: Python, sampling: Sampling) -> PyResult<Belief> {
        self.call(py, move |theory, watch| {
            theory.belief(&sampling.watched(watch))
        })
        .map(Belief)
    }

    fn agent(&self, py: Python, query: Query, program: String) -> PyResult<Agent> {
        let query = query.owned()?;
        let agent = self.call(py, move |theory, watch| {
            let query = query(watch);
            theory.agent(&program, &query.history, &query.sampling)
        })?;
        Ok(Agent::new(agent))
    }

    fn track<'py>(
        &self,
        py: Python<'py>,
        query: Query,
        every: usize,
        smooth: bool,
    ) -> PyResult<Tracked<'py>> {
        let query = query.owned()?;
        let (track, svg) = self.call(py, move |theory, watch| {
            let query = query(watch);
            let (track, plot) = theory.track_and_plot(&Tracking {
                query,
                every,
                smooth,
            })?;
            Ok((track, plot.to_svg()))
        })?;
        Ok(Tracked {
            columns: arrays(py, track.columns)?,
            warnings: track.warnings,
            svg,
        })
    }

    fn fit(&self, py: Python, query: Query, varied: Vec<(String, f64, f64)>) -> PyResult<String> {
        let query = query.owned()?;
        let varied = varied.into_iter();
        let varied = varied.map(|(name, low, high)| Varied { name, low, high });
        let varied = varied.collect();
        json(&self.call(py, |theory, watch| {
            let query = query(watch);
            theory.fit(&Fitting {
                history: query.history,
                varied,
                sampling: query.sampling,
            })
        })?)
    }

    /// The plan, and the trace if it is wanted.
    fn simulate(
        &self,
        py: Python,
        query: Query,
        repeat: u64,
        as_table: bool,
        with_trace: bool,
    ) -> PyResult<(String, Option<String>)> {
        let query = query.owned()?;
        self.call(py, move |theory, watch| {
            let query = query(watch);
            let simulation = Simulation {
                history: query.history,
                repeat,
                format: if as_table {
                    LogFormat::Csv
                } else {
                    LogFormat::Plan
                },
                sampling: query.sampling,
            };
            if !with_trace {
                return Ok((theory.simulate_plan(&simulation)?, None));
            }
            let simulated = theory.simulate(&simulation)?;
            Ok((simulated.plan, Some(simulated.trace)))
        })
    }

    fn progress(&self, py: Python, history: History) -> PyResult<String> {
        let history = history.owned()?;
        self.call(py, move |theory, watch| {
            theory.progressed_text(&history, &watch)
        })
    }

    fn regress(
        &self,
        py: Python,
        history: History,
        goal: String,
        is_belief: bool,
    ) -> PyResult<String> {
        let history = history.owned()?;
        self.call(py, move |theory, _| {
            let regressed = match is_belief {
                true => theory.regress(&history, &goal)?,
                false => theory.regress_formula(&history, &goal)?,
            };
            Ok(regressed.to_string())
        })
    }

    fn solve(
        &self,
        py: Python,
        history: History,
        program: Option<String>,
        outlook: Outlook,
        budget_mib: Option<usize>,
    ) -> PyResult<Solved> {
        let mut solve = request(history, program, outlook)?;
        solve.budget_mib = budget_mib.unwrap_or(solve.budget_mib);
        let solution = self.call(py, move |theory, watch| {
            theory.solve(&Solve { watch, ..solve })
        })?;
        let unwritten = |why| format!("the policy cannot be written: {why}");
        Ok(Solved {
            json: json(&solution)?,
            warnings: Vec::from_iter(solution.policy.as_ref().err().map(unwritten)),
            policy: solution.policy.ok(),
        })
    }

    fn solve_lifted(
        &self,
        py: Python,
        history: History,
        program: Option<String>,
        outlook: Outlook,
    ) -> PyResult<Solved> {
        let solve = request(history, program, outlook)?;
        let solution = self.call(py, move |theory, watch| {
            theory.solve_lifted(&Solve { watch, ..solve })
        })?;
        Ok(Solved {
            json: json(&solution)?,
            policy: None,
            warnings: solution.warning.iter().map(ToString::to_string).collect(),
        })
    }

    fn suggest(
        &self,
        py: Python,
        query: Query,
        demos: Vec<Input>,
        memory: usize,
    ) -> PyResult<String> {
        let (query, demonstrations) = (query.owned()?, inputs::all(demos)?);
        json(&self.call(py, move |theory, watch| {
            let query = query(watch);
            theory.suggest(&Suggest {
                history: query.history,
                demonstrations,
                memory,
                sampling: query.sampling,
            })
        })?)
    }
}

impl Theory {
    fn call<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&batc::Theory, Watch) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let theory = self.0.clone();
        wait_for(py, move |watch| work(&theory, watch))
    }
}

fn request(history: History, program: Option<String>, outlook: Outlook) -> PyResult<Solve> {
    Ok(Solve {
        program,
        history: history.owned()?,
        outlook: outlook.into(),
        ..Solve::default()
    })
}

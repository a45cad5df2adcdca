//! A stage as its samples show it: a linear change of state, and a quadratic log weight.

use nalgebra::{DMatrix, DVector};

use super::quadratic::Quadratic;
use crate::statistics::{Regression, Values, add_scaled, dot, mean, mean_product, multiply};

/// A variable adds nothing if the earlier ones leave less than this share of its spread.
const UNEXPLAINED: f64 = 1e-7;
/// Or less than this share of its mean.
const ROUNDING: f64 = 1e-13;
/// The worst share of the log weights is not fitted, since a few far ones would decide the fit.
const TRIMMED: f64 = 0.1;

/// A fit is rough if it leaves this much for each unit of curvature, and then keeps this share of it.
const ROUGH: f64 = 0.1;
const HEDGED: f64 = 0.2;

/// Its *variables* are the state before it, and then its noise.
pub struct Sketch {
    /// A function of the variables, about their means.
    weight: Quadratic,
    /// Whether the log weights are far from quadratic.
    pub is_rough: bool,
    /// The mean of the state after it.
    outcome: DVector<f64>,
    /// How that state changes with each variable.
    slopes: DMatrix<f64>,
    /// The covariance of what the slopes leave out.
    blur: DMatrix<f64>,
}

/// What the samples did in one stage. Each list of numbers has one for each sample.
pub struct Record {
    pub variables: Vec<Vec<f64>>,
    pub outcomes: Vec<Outcome>,
    /// Empty if the stage does not weigh.
    pub log_weights: Vec<f64>,
    /// The variables that those depend on.
    pub weighed: Vec<usize>,
    /// Whether they stand for a hard constraint.
    pub is_softened: bool,
}

/// One column of the state afterwards.
pub struct Outcome {
    pub values: Vec<f64>,
    /// The variable that it was before, if any.
    pub former: Option<usize>,
}

struct Fit {
    weight: Quadratic,
    is_rough: bool,
}

impl Fit {
    fn flat(centre: DVector<f64>) -> Self {
        Self {
            weight: Quadratic::flat(centre),
            is_rough: false,
        }
    }
}

impl Sketch {
    /// `None` if too few samples got through the stage.
    pub fn of(mut record: Record) -> Option<Self> {
        record.drop_the_broken()?;
        let centre = vector(record.variables.iter().map(|it| mean(it)));
        let (rows, columns) = (record.outcomes.len(), centre.len());
        let mut slopes = DMatrix::zeros(rows, columns);
        let (mut basis, mut residuals) = (None, vec![Values::default(); rows]);
        for (row, outcome) in record.outcomes.iter().enumerate() {
            // Fitting only the change keeps a column that the samples hardly vary in.
            let mut change = outcome.values.clone();
            if let Some(former) = outcome.former {
                slopes[(row, former)] = 1.0;
                add_scaled(&mut change, -1.0, &record.variables[former]);
            }
            if change.iter().any(|&it| it != change[0]) {
                let basis = basis.get_or_insert_with(|| Basis::of(&record.variables));
                let fit = basis.regress(&change);
                let sum = slopes.row(row) + basis.slopes(&fit).transpose();
                slopes.set_row(row, &sum);
                residuals[row] = fit.residuals;
            }
        }
        let samples = record.samples() as f64;
        let covariance = |a: usize, b: usize| dot(&residuals[a], &residuals[b]) / samples;
        let Fit { weight, is_rough } = record.weight(centre);
        Some(Self {
            weight,
            is_rough: is_rough || record.is_softened,
            outcome: vector(record.outcomes.iter().map(|it| mean(&it.values))),
            slopes,
            blur: DMatrix::from_fn(rows, rows, covariance),
        })
    }

    /// Flattens a rough weight about where the samples of a `later` sketch lie, so that they stay
    /// there. A quadratic fits their bulk, and would leave out a tail that is heavier than its own.
    pub fn hedge(&mut self, later: &Self) {
        if self.is_rough {
            let mut weight = self.weight.about(&later.weight.centre);
            weight.curvature *= HEDGED;
            self.weight = weight.about(&self.weight.centre);
        }
    }

    /// The log likelihood of this stage and all later ones, given that of the later ones.
    pub fn prospect(&self, outlook: Option<&Quadratic>) -> Option<Quadratic> {
        let Some(outlook) = outlook else {
            return Some(self.weight.clone());
        };
        let later = outlook.about(&self.outcome).blurred(&self.blur)?;
        let later = later.through(&self.slopes, &self.weight.centre);
        Some(later.plus(&self.weight))
    }
}

impl Record {
    fn samples(&self) -> usize {
        let outcomes = self.outcomes.iter().map(|it| &it.values);
        let mut lists = self.variables.iter().chain(outcomes);
        lists.next().map_or(1, Vec::len)
    }

    /// Leaves out the samples whose numbers are not all finite.
    fn drop_the_broken(&mut self) -> Option<()> {
        let samples = self.samples();
        let outcomes = self.outcomes.iter_mut().map(|it| &mut it.values);
        let mut lists = Vec::from_iter(self.variables.iter_mut().chain(outcomes));
        if lists.iter().all(|it| mean_product(it, it).is_finite()) {
            return Some(());
        }
        let is_sound = |&place: &usize| lists.iter().all(|it| it[place].powi(2).is_finite());
        let sound = Vec::from_iter((0..samples).filter(is_sound));
        lists.extend((!self.log_weights.is_empty()).then_some(&mut self.log_weights));
        lists.into_iter().for_each(|it| *it = gather(it, &sound));
        (4 * sound.len() > samples).then_some(())
    }

    /// The concave quadratic that best fits the log weights.
    fn weight(&self, centre: DVector<f64>) -> Fit {
        let places = self.best_places();
        if places.len() < 2 * terms(self.weighed.len()) + 2 {
            return Fit::flat(centre);
        }
        let gathered = |&it: &usize| gather(&self.variables[it], &places);
        let basis = Basis::of(&Vec::from_iter(self.weighed.iter().map(gathered)));
        let on_axes = fit_concave(&basis.axes, &gather(&self.log_weights, &places));
        let mut map = DMatrix::zeros(basis.axes.len(), centre.len());
        let mut origin = centre.clone();
        for (index, &variable) in self.weighed.iter().enumerate() {
            map.set_column(variable, &vector(basis.recipes.iter().map(|it| it[index])));
            origin[variable] = basis.means[index];
        }
        Fit {
            weight: on_axes.weight.through(&map, &origin).about(&centre),
            ..on_axes
        }
    }

    fn best_places(&self) -> Vec<usize> {
        let logs = &self.log_weights;
        let mut places = Vec::from_iter((0..logs.len()).filter(|&it| logs[it].is_finite()));
        let trimmed = (TRIMMED * places.len() as f64) as usize;
        if trimmed > 0 {
            places.select_nth_unstable_by(trimmed, |&a, &b| logs[a].total_cmp(&logs[b]));
        }
        places.split_off(trimmed)
    }
}

/// How many terms a quadratic in so many variables has, without its constant.
pub fn terms(variables: usize) -> usize {
    variables * (variables + 3) / 2
}

/// Where the values curve upwards, the fit is straight.
fn fit_concave(axes: &[Values], values: &[f64]) -> Fit {
    let size = axes.len();
    let mut fit = Quadratic::flat(DVector::zeros(size));
    if size == 0 {
        return Fit::flat(fit.centre);
    }
    let pairs = (0..size).flat_map(|a| (0..=a).map(move |b| (a, b)));
    let product = |(a, b): (usize, usize)| {
        Vec::from_iter(axes[a].iter().zip(&axes[b][..]).map(|(a, b)| a * b))
    };
    let terms = axes
        .iter()
        .map(|it| it.to_vec())
        .chain(pairs.clone().map(product));
    let basis = Basis::of(&Vec::from_iter(terms));
    let regression = basis.regress(values);
    let slopes = basis.slopes(&regression);
    fit.slope.copy_from(&slopes.rows(0, size));
    for ((a, b), slope) in pairs.zip(slopes.iter().skip(size)) {
        fit.curvature[(a, b)] -= slope;
        fit.curvature[(b, a)] -= slope;
    }
    match fit.curvature.clone().try_symmetric_eigen(f64::EPSILON, 200) {
        Some(mut eigen) => {
            eigen.eigenvalues.apply(|it| *it = it.max(0.0));
            fit.curvature = eigen.recompose();
            Fit {
                is_rough: regression.spread > ROUGH * fit.curvature.norm(),
                weight: fit,
            }
        }
        None => Fit::flat(fit.centre),
    }
}

/// Combinations of some variables that are uncorrelated and standard over the samples.
struct Basis {
    means: Vec<f64>,
    axes: Vec<Values>,
    /// For each axis, how much of each variable it takes.
    recipes: Vec<DVector<f64>>,
}

impl Basis {
    fn of(variables: &[Vec<f64>]) -> Self {
        let mut basis = Self {
            means: vec![0.0; variables.len()],
            axes: Vec::new(),
            recipes: Vec::new(),
        };
        for (index, values) in variables.iter().enumerate() {
            let mut fit = basis.regress(values);
            basis.means[index] = fit.mean;
            let explained = dot(&fit.loadings, &fit.loadings).sqrt();
            if fit.spread > (UNEXPLAINED * explained).max(ROUNDING * fit.mean.abs()) {
                let mut recipe = -basis.slopes(&fit);
                recipe[index] = 1.0;
                let scale = fit.spread.recip();
                multiply(&mut fit.residuals, scale);
                basis.recipes.push(recipe * scale);
                basis.axes.push(fit.residuals);
            }
        }
        basis
    }

    fn regress(&self, values: &[f64]) -> Regression {
        Regression::of(values, &self.axes, 0..values.len())
    }

    /// How the fitted values change with each variable.
    fn slopes(&self, fit: &Regression) -> DVector<f64> {
        let mut slopes = DVector::zeros(self.means.len());
        for (&loading, recipe) in fit.loadings.iter().zip(&self.recipes) {
            slopes.axpy(loading, recipe, 1.0);
        }
        slopes
    }
}

fn vector(values: impl Iterator<Item = f64>) -> DVector<f64> {
    DVector::from_vec(values.collect())
}

fn gather(values: &[f64], places: &[usize]) -> Vec<f64> {
    places.iter().map(|&it| values[it]).collect()
}

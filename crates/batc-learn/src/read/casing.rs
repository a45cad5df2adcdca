//! Names that differ only in letter case, as when a spreadsheet capitalises what is typed.

use std::collections::BTreeMap;

/// The spelling that stands for each of some names.
#[derive(Default)]
pub(super) struct Casing(BTreeMap<String, String>);

impl Casing {
    /// Joins the spellings of each name, unless `are_distinct` says that they mean different things.
    /// The one nearest to lower case stands for the rest.
    pub fn of<'a>(
        names: impl Iterator<Item = &'a String>,
        are_distinct: impl Fn(&[&String]) -> bool,
    ) -> Self {
        let mut spellings = BTreeMap::<String, Vec<&String>>::new();
        for name in names {
            spellings.entry(name.to_lowercase()).or_default().push(name);
        }
        let mut casing = Self::default();
        for mut group in spellings
            .into_values()
            .filter(|it| it.len() > 1 && !are_distinct(it))
        {
            group.sort();
            let chosen = group.pop().cloned().unwrap_or_default();
            casing
                .0
                .extend(group.into_iter().map(|it| (it.clone(), chosen.clone())));
        }
        casing
    }

    pub fn spelling<'a>(&'a self, name: &'a String) -> &'a String {
        self.0.get(name).unwrap_or(name)
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let pairs = self.0.iter();
        pairs.map(|(name, chosen)| format!("taken to be the same: `{name}` and `{chosen}`"))
    }
}

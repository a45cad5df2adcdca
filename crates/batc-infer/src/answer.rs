//! Answers, whose fields are the command line's JSON keys.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

/// What is believed after one history.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Answer {
    /// The value that names this history, when a table is split into several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// One for each question, in order.
    pub results: Vec<Estimate>,
    /// The log density of the readings under the normalised prior. Under `one-of`, the greatest.
    pub log_evidence: f64,
    /// The length of the history.
    pub actions: usize,
    /// 0 when nothing was sampled.
    pub samples: u64,
    /// The seed of the samples.
    pub seed: u64,
    /// In words, what was computed exactly and what was sampled.
    pub method: String,
    /// Where the time went.
    pub seconds: Seconds,
    /// What a reader of the answer should know, such as a tolerance that was not reached.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A degree of belief, or a mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The question's text.
    pub query: String,
    /// Under `one-of`, the middle of [`Self::range`].
    pub value: f64,
    /// The least and greatest values over the priors of `one-of`.
    pub range: Option<Range>,
    /// The truth is within twice this of the value about 95 times in 100.
    pub std_error: f64,
    /// For a mean, the belief's standard deviation.
    pub sd: Option<f64>,
    /// Whether there is no sampling error.
    pub exact: bool,
}

/// The ends of a range of values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Range {
    /// The least value.
    pub low: f64,
    /// The greatest value.
    pub high: f64,
}

/// Wall-clock time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Seconds {
    /// Reading the theory and the history.
    pub load: f64,
    /// Planning steps and making machine code.
    pub compile: f64,
    /// Running that code.
    pub run: f64,
}

impl Serialize for Estimate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("query", &self.query)?;
        if let Some(Range { low, high }) = self.range {
            map.serialize_entry("low", &low)?;
            map.serialize_entry("high", &high)?;
        } else {
            map.serialize_entry("value", &self.value)?;
        }
        map.serialize_entry("std_error", &self.std_error)?;
        if let Some(sd) = self.sd {
            map.serialize_entry("sd", &sd)?;
        }
        map.serialize_entry("exact", &self.exact)?;
        map.end()
    }
}

impl Estimate {
    /// The error in a tolerance's units. A mean with no spread has none to aim at.
    #[doc(hidden)]
    pub fn relative_error(&self) -> f64 {
        match self.sd {
            None => self.std_error,
            Some(0.0) => 0.0,
            Some(sd) => self.std_error / (2.0 * sd),
        }
    }

    /// The standard deviation of what is asked about, which for a belief is a truth value.
    pub(crate) fn spread(&self) -> f64 {
        self.sd
            .unwrap_or_else(|| (self.value * (1.0 - self.value)).sqrt())
    }

    /// Widens it to cover the same question's answer under another prior.
    pub(crate) fn cover(&mut self, other: &Self) {
        let Range { low, high } = self.range.unwrap_or(Range {
            low: self.value,
            high: self.value,
        });
        let range = Range {
            low: low.min(other.value),
            high: high.max(other.value),
        };
        self.value = range.low.midpoint(range.high);
        self.range = Some(range);
        self.std_error = self.std_error.max(other.std_error);
        self.sd = self.sd.zip(other.sd).map(|(a, b)| a.max(b));
        self.exact &= other.exact;
    }
}

//! Optimised function bodies, compared by structure for reports. No verdict rests on them.

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub struct Body {}

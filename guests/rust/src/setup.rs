use crate::wire::Field;
use crate::{Object, Result};

/// What a guest is told before its first call. Instances come and go, and each is told again.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Setup {
    /// The guest's table from the configuration. The guest is refused if the table has a mistake, or a setting that
    /// was never read.
    pub config: Object,
    /// The configured agents, the default one first.
    pub agents: Vec<String>,
    /// What a policy's decisions must stay within.
    pub limits: Limits,
    /// What the host offers beyond the ABI's first edition.
    pub features: Vec<String>,
}

/// The limits on a policy's decisions. Zero is a limit that was not stated.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Limits {
    /// In one decision.
    pub actions: usize,
    /// On one channel.
    pub state_bytes: usize,
    /// On one channel.
    pub timers: usize,
    /// On one channel.
    pub bindings: usize,
}

/// Runs a guest's configuration as the host would, with settings written as JSON, for a test.
pub fn configure<T>(configure: impl FnOnce(&Setup) -> Result<T>, settings: &str, agents: &[&str]) -> Result<T> {
    let agents = agents.iter().map(|&agent| agent.to_owned()).collect();
    Setup { config: Object::parse(settings)?, agents, ..Setup::default() }.run(configure)
}

impl Setup {
    pub(crate) fn decode(init: Field) -> Result<Self> {
        let mut setup = Self::default();
        for f in init.fields() {
            match f.number {
                1 => setup.config = Object::parse(f.bytes)?,
                2 => setup.agents.push(f.text().to_owned()),
                4 => setup.features.push(f.text().to_owned()),
                5 => {
                    let limit = |number| f.fields().find(|f| f.number == number).map_or(0, |f| f.int as usize);
                    setup.limits =
                        Limits { actions: limit(1), state_bytes: limit(2), timers: limit(3), bindings: limit(4) };
                }
                _ => {}
            }
        }
        Ok(setup)
    }

    pub(crate) fn run<T>(&self, configure: impl FnOnce(&Setup) -> Result<T>) -> Result<T> {
        let configured = configure(self);
        self.config.report(configured.is_ok())?;
        configured
    }
}

use super::host::Host;
use super::{Call, Event, Hook, Module, Request, Response, Timer};
use crate::Result;
use std::collections::BTreeMap;
use std::time::Duration;

type Http = Box<dyn FnMut(Request) -> Result<Response>>;

/// Runs a module as ordinary Rust, against a host in memory. A place is any string that a test likes, and each has its
/// own state and timers. It applies no permissions or limits: `ganglion guest test` runs the built module under those.
pub struct TestHost {
    /// The Unix time.
    pub now_ms: i64,
    /// Answers the module's requests. Until it is set, they fail.
    pub http: Http,
    module: Module,
    stored: Stored,
}

#[derive(Clone, Default)]
struct Stored {
    state: BTreeMap<(String, String), Vec<u8>>, // by place and key
    timers: BTreeMap<(String, String), Timer>,
    events: Vec<Event>,
    policy_data: String,
}

struct Transaction<'a> {
    stored: Stored,
    place: &'a str,
    now_ms: i64,
    http: &'a mut Http,
}

impl TestHost {
    /// Starts a module.
    pub fn start(module: Module) -> Result<Self> {
        let http: Http = Box::new(|_| Err("the test host has no HTTP function".into()));
        let mut host = Self { now_ms: 1_893_488_400_000, http, module, stored: Stored::default() };
        host.run("", "", Hook { kind: "start", ..Hook::default() }).map(|_| host)
    }

    /// Calls a tool from a place, with its arguments written as JSON.
    pub fn tool(&mut self, place: &str, name: &str, input: &str) -> Result<String> {
        self.run(place, "", Hook { kind: "tool", name, data: input.as_bytes(), ..Hook::default() })
    }

    /// Returns what the module tells a new conversation in a place.
    pub fn seed(&mut self, place: &str) -> Result<String> {
        self.run(place, "", Hook { kind: "seed", ..Hook::default() })
    }

    /// Returns the context that the module adds to a turn in a place.
    pub fn before_turn(&mut self, place: &str) -> Result<String> {
        self.run(place, "", Hook { kind: "before_turn", ..Hook::default() })
    }

    /// Tells the module of a "message", "reply", "spawn" or "stop".
    pub fn observe(&mut self, place: &str, what: &str, text: &str) -> Result<()> {
        self.run(place, text, Hook { kind: "observe", name: what, ..Hook::default() }).map(drop)
    }

    /// Returns all the events that were emitted.
    pub fn events(&self) -> &[Event] {
        &self.stored.events
    }

    /// Returns the policy's data, as it was last set.
    pub fn policy_data(&self) -> &str {
        &self.stored.policy_data
    }

    /// Lets time pass, and fires the timers that fall due. It stops at one that fails.
    pub fn advance(&mut self, time: Duration) -> Result<()> {
        let end = self.now_ms + time.as_millis() as i64;
        while let Some((slot, timer)) =
            self.stored.timers.iter().filter(|(_, t)| t.at_ms <= end).min_by_key(|(_, t)| t.at_ms)
        {
            let (slot, timer) = (slot.clone(), timer.clone());
            self.now_ms = timer.at_ms;
            self.stored.timers.remove(&slot);
            let hook = Hook { kind: "timer", name: &timer.name, data: &timer.data, at_ms: timer.at_ms, trunk: false };
            if let Err(error) = self.run(&slot.0, "", hook) {
                self.stored.timers.insert(slot, timer);
                return Err(error);
            }
        }
        self.now_ms = end;
        Ok(())
    }

    fn run(&mut self, place: &str, text: &str, hook: Hook) -> Result<String> {
        let mut transaction =
            Transaction { stored: self.stored.clone(), place, now_ms: self.now_ms, http: &mut self.http };
        let mut call = Call::new(&mut transaction);
        (call.now_ms, call.place, call.text) = (self.now_ms, place, text);
        let answer = self.module.run(&mut call, &hook)?;
        self.stored = transaction.stored;
        Ok(answer)
    }
}

impl Transaction<'_> {
    fn slot(&self, name: &str) -> (String, String) {
        (self.place.into(), name.into())
    }
}

impl Host for Transaction<'_> {
    fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.stored.state.get(&self.slot(key)).cloned())
    }

    fn write(&mut self, key: &str, value: Option<&[u8]>) -> Result<()> {
        match value {
            Some(value) => self.stored.state.insert(self.slot(key), value.into()),
            None => self.stored.state.remove(&self.slot(key)),
        };
        Ok(())
    }

    fn list(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let found = self.stored.state.iter().filter(|((place, key), _)| place == self.place && key.starts_with(prefix));
        Ok(found.map(|((_, key), value)| (key.clone(), value.clone())).collect())
    }

    fn set_timer(&mut self, timer: Timer) -> Result<()> {
        let slot = self.slot(&timer.name);
        match timer.at_ms {
            0 => self.stored.timers.remove(&slot),
            at_ms => self.stored.timers.insert(slot, Timer { at_ms: at_ms.max(self.now_ms + 1000), ..timer }),
        };
        Ok(())
    }

    fn emit(&mut self, mut event: Event) -> Result<()> {
        if event.place.is_empty() {
            event.place = self.place.into();
        }
        self.stored.events.push(event);
        Ok(())
    }

    fn fetch(&mut self, request: Request) -> Result<Response> {
        (self.http)(request)
    }

    fn set_policy_data(&mut self, json: &str) -> Result<()> {
        self.stored.policy_data = json.into();
        Ok(())
    }
}

#[test]
fn a_failed_call_has_no_effects_and_a_timer_fires_in_its_place() {
    let module = Module::new()
        .tool("later", "", "", |call, input| {
            call.set_timer("t", call.now_ms + 60_000, "data")?;
            input.bool("fail").map_or(Ok(String::new()), |_| Err("asked to fail".into()))
        })
        .on_timer(|call, timer| call.emit(Event { text: String::from_utf8(timer.data)?, ..Event::default() }));
    let mut host = TestHost::start(module).unwrap();
    host.tool("a", "later", r#"{"fail":true}"#).unwrap_err();
    host.tool("a", "later", r#"{"fail":"wrong type"}"#).unwrap_err();
    host.tool("b", "later", "").unwrap();
    host.advance(Duration::from_secs(60)).unwrap();
    assert_eq!(host.events(), [Event { place: "b".into(), text: "data".into(), ..Event::default() }]);
}

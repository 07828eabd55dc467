//! A [`Module`] offers tools and hooks. Each is handed a [`Call`], through which it keeps state, sets timers, emits
//! events and makes HTTP requests. Instances come and go, so what a module must remember goes in its state.
//!
//! ```
//! use ganglion::module::{Module, TestHost};
//!
//! let module = Module::new().requires("state").tool("keep", "Keep a text.", "", |call, input| {
//!     call.put("text", input.string("text").ok_or("text is required")?)?;
//!     Ok("Kept.".into())
//! });
//!
//! let mut host = TestHost::start(module).unwrap();
//! assert_eq!(host.tool("general", "keep", r#"{"text":"hello"}"#).unwrap(), "Kept.");
//! ```

mod call;
mod host;
mod testing;

pub use call::{Call, Event, Request, Response, Timer};
pub use testing::TestHost;

use crate::wire::{Fields, Writer};
use crate::{Object, Result};

type Run = Box<dyn Fn(&mut Call, &Hook) -> Result<String>>;

/// What a guest offers. The writes, timers and events of one call commit together when it returns, and not at all if
/// it returns an error or panics.
#[derive(Default)]
#[must_use]
pub struct Module {
    requires: Vec<String>,
    tools: Vec<Tool>,
    hooks: Vec<(&'static str, Run)>,
}

struct Tool {
    name: String,
    description: String,
    schema: String,
    run: Run,
}

/// The part of a call that depends on its kind.
#[derive(Default)]
struct Hook<'a> {
    kind: &'a str,
    name: &'a str,
    data: &'a [u8],
    at_ms: i64,
    trunk: bool,
}

/// A conversation about to begin.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Spawn {
    /// Its key.
    pub key: String,
    /// It is a trunk.
    pub trunk: bool,
}

impl Module {
    /// Returns a module that offers nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names something that the operator must allow: "state", "timers", "emit" or "http:HOST". [`Self::on_timer`] and
    /// [`Self::observe`] ask for their own permissions.
    pub fn requires(mut self, permission: &str) -> Self {
        self.requires.push(permission.into());
        self
    }

    /// Adds a tool, with a JSON Schema of its arguments; an empty one means none. A mistake found in reading the
    /// arguments fails the call, even if the tool does not look.
    pub fn tool(
        mut self,
        name: &str,
        description: &str,
        schema: &str,
        run: impl Fn(&mut Call, &Object) -> Result<String> + 'static,
    ) -> Self {
        let run: Run = Box::new(move |call, hook| {
            let input = Object::parse(hook.data)?;
            let result = run(call, &input);
            input.check().and(result)
        });
        self.tools.push(Tool { name: name.into(), description: description.into(), schema: schema.into(), run });
        self
    }

    fn hook(mut self, kind: &'static str, run: impl Fn(&mut Call, &Hook) -> Result<String> + 'static) -> Self {
        self.hooks.retain(|(other, _)| *other != kind);
        self.hooks.push((kind, Box::new(run)));
        self
    }

    fn silent_hook(self, kind: &'static str, run: impl Fn(&mut Call, &Hook) -> Result<()> + 'static) -> Self {
        self.hook(kind, move |call, hook| run(call, hook).map(|()| String::new()))
    }

    /// Is called when the host starts or replaces the module. Its place is no channel.
    pub fn on_start(self, run: impl Fn(&mut Call) -> Result<()> + 'static) -> Self {
        self.silent_hook("start", move |call, _| run(call))
    }

    /// Returns what a new conversation should know. An error fails the spawn.
    pub fn seed(self, run: impl Fn(&mut Call, Spawn) -> Result<String> + 'static) -> Self {
        self.hook("seed", move |call, hook| run(call, Spawn { key: hook.name.into(), trunk: hook.trunk }))
    }

    /// Returns context for one turn.
    pub fn before_turn(self, run: impl Fn(&mut Call) -> Result<String> + 'static) -> Self {
        self.hook("before_turn", move |call, _| run(call))
    }

    /// Is told of each "message", "reply", "spawn" and "stop".
    pub fn observe(self, run: impl Fn(&mut Call, &str) -> Result<()> + 'static) -> Self {
        self.silent_hook("observe", move |call, hook| run(call, hook.name))
    }

    /// Is called when a timer is due, in the place where it was set, and again later if it fails.
    pub fn on_timer(self, run: impl Fn(&mut Call, Timer) -> Result<()> + 'static) -> Self {
        self.silent_hook("timer", move |call, hook| {
            run(call, Timer { name: hook.name.into(), at_ms: hook.at_ms, data: hook.data.into() })
        })
    }

    /// Is told why the module stops: "shutdown", "replaced" or "removed".
    pub fn on_stop(self, run: impl Fn(&mut Call, &str) -> Result<()> + 'static) -> Self {
        self.silent_hook("stop", move |call, hook| run(call, hook.name))
    }

    pub(crate) fn describe(&self, manifest: &mut Writer) {
        for permission in &self.requires {
            manifest.present(4, permission.as_bytes());
        }
        for (kind, _) in &self.hooks {
            manifest.bytes(5, kind);
        }
        for tool in &self.tools {
            manifest.message(6, |w| w.bytes(1, &tool.name).bytes(2, &tool.description).bytes(3, &tool.schema));
        }
    }

    fn run(&self, call: &mut Call, hook: &Hook) -> Result<String> {
        if hook.kind != "tool" {
            let found = self.hooks.iter().find(|(kind, _)| *kind == hook.kind);
            return found.map_or(Ok(String::new()), |(_, run)| run(call, hook));
        }
        match self.tools.iter().find(|tool| tool.name == hook.name) {
            Some(tool) => (tool.run)(call, hook),
            None => Err(format!("there is no tool named {}", hook.name).into()),
        }
    }

    pub(crate) fn serve(&self, request: &[u8], response: &mut Writer) {
        let mut host = host::Sandbox;
        let (mut call, mut hook) = (Call::new(&mut host), Hook::default());
        for f in Fields(request) {
            match f.number {
                1 => hook.kind = f.text(),
                2 => call.now_ms = f.int,
                3 => call.place = f.text(),
                4 => call.agent = f.text(),
                5 => call.author_id = f.text(),
                6 => call.author_name = f.text(),
                7 => call.text = f.text(),
                8 => hook.name = f.text(),
                9 => hook.data = f.bytes,
                10 => hook.at_ms = f.int,
                11 => hook.trunk = f.int != 0,
                _ => {}
            }
        }
        response.message(4, |w| match self.run(&mut call, &hook) {
            Err(error) => w.message(1, |w| w.bytes(1, error.to_string())).int(2, true),
            Ok(text) => call.attached.iter().fold(w.message(1, |w| w.bytes(1, text)), |w, (mime_type, data)| {
                w.message(1, |w| w.bytes(2, data).bytes(3, mime_type))
            }),
        });
    }
}

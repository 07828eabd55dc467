use super::Scope;
use crate::wire::Writer;
use std::borrow::Cow;
use std::fmt;

/// A list of actions, which the host checks whole and then applies in order. With no delivery, the message reaches no
/// agent. It displays as its actions, for a test to compare: `spawn ""; deliver "" wake`, or `nothing`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Decision {
    /// Shown to the operator.
    pub reason: Cow<'static, str>,
    /// Replaces the channel's state.
    pub state: Option<Vec<u8>>,
    actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Action {
    Spawn { key: String, agent: String, scope: Scope, blank: bool, from: Option<String>, note_from: Option<String> },
    Deliver { key: String, wake: bool, text: Option<String>, thread: String },
    Stop { key: String, closing_prompt: String },
    SetTimer { name: String, at_ms: i64 },
    Reply { text: String },
    Abort { key: String, report: bool },
    Undo { key: String, turns: u32, report: bool },
}

impl Decision {
    /// Starts a decision with the reason that the operator will be shown.
    pub fn because(reason: impl Into<Cow<'static, str>>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    fn and(mut self, action: Action) -> Self {
        self.actions.push(action);
        self
    }

    fn spawn_in(self, scope: Scope, key: &str, agent: &str) -> Self {
        self.and(Action::Spawn {
            key: key.into(),
            agent: agent.into(),
            scope,
            blank: false,
            from: None,
            note_from: None,
        })
    }

    /// Binds `key` to a new conversation of this channel alone, unless it is bound. An empty agent is the default one.
    pub fn spawn(self, key: &str, agent: &str) -> Self {
        self.spawn_in(Scope::Channel, key, agent)
    }

    /// Binds `key` to the one conversation of every channel that spawns this agent and key.
    pub fn spawn_shared(self, key: &str, agent: &str) -> Self {
        self.spawn_in(Scope::Shared, key, agent)
    }

    /// Binds `key` to the agent's trunk. It is allowed only for an event of no channel.
    pub fn spawn_trunk(self, key: &str, agent: &str) -> Self {
        self.spawn_in(Scope::Trunk, key, agent)
    }

    /// Makes the spawn just before it start without the trunk's context.
    #[track_caller]
    pub fn blank(mut self) -> Self {
        let Some(Action::Spawn { blank, .. }) = self.actions.last_mut() else { panic!("blank must follow a spawn") };
        *blank = true;
        self
    }

    /// Makes the spawn just before it start from the whole context of the conversation at `key`, in place of the
    /// trunk's. That must be bound, or have been stopped by this decision.
    #[track_caller]
    pub fn from(mut self, key: &str) -> Self {
        let Some(Action::Spawn { from, .. }) = self.actions.last_mut() else { panic!("from must follow a spawn") };
        *from = Some(key.into());
        self
    }

    /// Makes the spawn just before it start with the text of the closing turn of the last conversation at `key`, if
    /// that has been stopped with a prompt.
    #[track_caller]
    pub fn note_from(mut self, key: &str) -> Self {
        let Some(Action::Spawn { note_from, .. }) = self.actions.last_mut() else {
            panic!("note_from must follow a spawn")
        };
        *note_from = Some(key.into());
        self
    }

    /// Ends the running turn of the conversation at `key`. With `report`, the host replies with what happened.
    pub fn abort(self, key: &str, report: bool) -> Self {
        self.and(Action::Abort { key: key.into(), report })
    }

    /// Takes back the last turns of the conversation at `key`. With `report`, the host replies with what was undone, or
    /// why nothing was.
    pub fn undo(self, key: &str, turns: u32, report: bool) -> Self {
        self.and(Action::Undo { key: key.into(), turns, report })
    }

    /// Adds the message to the conversation at `key`, which reads it at its next turn.
    pub fn deliver(self, key: &str) -> Self {
        self.and(Action::Deliver { key: key.into(), wake: false, text: None, thread: String::new() })
    }

    /// Delivers the message and asks for a turn, which the wake gate may delay or refuse.
    pub fn wake(self, key: &str) -> Self {
        self.and(Action::Deliver { key: key.into(), wake: true, text: None, thread: String::new() })
    }

    /// Replaces the message's text in the delivery just before it. A delivery on a timer needs it.
    #[track_caller]
    pub fn with_text(mut self, new: &str) -> Self {
        let Some(Action::Deliver { text, .. }) = self.actions.last_mut() else {
            panic!("with_text must follow a delivery")
        };
        *text = Some(new.into());
        self
    }

    /// Says where the answer to the delivery just before it goes. It is for a delivery on a timer.
    #[track_caller]
    pub fn in_thread(mut self, id: &str) -> Self {
        let Some(Action::Deliver { thread, .. }) = self.actions.last_mut() else {
            panic!("in_thread must follow a delivery")
        };
        *thread = id.into();
        self
    }

    /// Unbinds the conversation at `key` from every channel. Unless the prompt is empty, it takes a last turn on that.
    pub fn stop(self, key: &str, closing_prompt: &str) -> Self {
        self.and(Action::Stop { key: key.into(), closing_prompt: closing_prompt.into() })
    }

    /// Arms the channel's timer of that name, in place of any that is armed.
    pub fn set_timer(self, name: &str, at_ms: i64) -> Self {
        self.and(Action::SetTimer { name: name.into(), at_ms: at_ms.max(1) })
    }

    /// Disarms the channel's timer of that name.
    pub fn cancel_timer(self, name: &str) -> Self {
        self.and(Action::SetTimer { name: name.into(), at_ms: 0 })
    }

    /// Posts text where the message came from, with no model.
    pub fn reply(self, text: &str) -> Self {
        self.and(Action::Reply { text: text.into() })
    }

    /// Replaces the channel's state, which later events carry.
    pub fn remember(self, state: impl Into<Vec<u8>>) -> Self {
        Self { state: Some(state.into()), ..self }
    }

    pub(crate) fn encode<'w>(&self, w: &'w mut Writer) -> &'w mut Writer {
        for action in &self.actions {
            w.message(1, |w| action.encode(w));
        }
        if let Some(state) = &self.state {
            w.present(2, state);
        }
        w.bytes(3, &*self.reason)
    }
}

impl Action {
    fn encode<'w>(&self, w: &'w mut Writer) -> &'w mut Writer {
        match self {
            Self::Spawn { key, agent, scope, blank, from, note_from } => w.message(1, |w| {
                w.bytes(1, key).bytes(2, agent).int(3, *scope as i64).int(4, *blank);
                w.optional(5, from.as_deref()).optional(6, note_from.as_deref())
            }),
            Self::Deliver { key, wake, text, thread } => {
                w.message(2, |w| w.bytes(1, key).int(2, *wake).optional(3, text.as_deref()).bytes(4, thread))
            }
            Self::Stop { key, closing_prompt } => w.message(3, |w| w.bytes(1, key).bytes(2, closing_prompt)),
            Self::SetTimer { name, at_ms } => w.message(4, |w| w.bytes(1, name).int(2, *at_ms)),
            Self::Reply { text } => w.message(5, |w| w.bytes(1, text)),
            Self::Abort { key, report } => w.message(6, |w| w.bytes(1, key).int(2, *report)),
            Self::Undo { key, turns, report } => w.message(7, |w| w.bytes(1, key).int(2, *report).int(3, *turns)),
        }
    }

    fn describe(&self) -> String {
        let when = |shown: bool, part: &str| if shown { format!(" {part}") } else { String::new() };
        match self {
            Self::Spawn { key, agent, scope, blank, from, note_from } => [
                format!("spawn {key:?}"),
                when(!agent.is_empty(), &format!("agent={agent}")),
                when(*scope == Scope::Shared, "shared"),
                when(*scope == Scope::Trunk, "trunk"),
                when(*blank, "blank"),
                from.as_ref().map(|key| format!(" from={key:?}")).unwrap_or_default(),
                note_from.as_ref().map(|key| format!(" note_from={key:?}")).unwrap_or_default(),
            ]
            .concat(),
            Self::Deliver { key, wake, text, thread } => [
                format!("deliver {key:?}"),
                when(*wake, "wake"),
                text.as_ref().map(|text| format!(" text={text:?}")).unwrap_or_default(),
                when(!thread.is_empty(), &format!("thread={thread:?}")),
            ]
            .concat(),
            Self::Stop { key, closing_prompt } => {
                format!("stop {key:?}{}", when(!closing_prompt.is_empty(), "closing"))
            }
            Self::SetTimer { name, at_ms: 0 } => format!("set_timer {name:?} cancel"),
            Self::SetTimer { name, at_ms } => format!("set_timer {name:?} at={at_ms}"),
            Self::Reply { text } => format!("reply {text:?}"),
            Self::Abort { key, report } => format!("abort {key:?}{}", when(*report, "report")),
            Self::Undo { key, turns, report } => {
                format!("undo {key:?}{}{}", when(*turns > 1, &format!("turns={turns}")), when(*report, "report"))
            }
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.actions.is_empty() {
            return f.write_str("nothing");
        }
        f.write_str(&self.actions.iter().map(Action::describe).collect::<Vec<_>>().join("; "))
    }
}

#[test]
fn a_decision_displays_as_its_actions() {
    let d = Decision::because("all").stop("a", "bye").spawn_shared("k", "ops").blank().wake("k").with_text("hi");
    assert_eq!(
        d.in_thread("t").set_timer("x", 5).cancel_timer("y").reply("ok").to_string(),
        r#"stop "a" closing; spawn "k" agent=ops shared blank; deliver "k" wake text="hi" thread="t"; set_timer "x" at=5; set_timer "y" cancel; reply "ok""#
    );
}

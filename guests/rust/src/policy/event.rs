use super::{TAG_ADDRESSED, TAG_FROM_SELF};
use crate::wire::{Field, Fields};

/// A message or a fired timer on one channel, with everything that a decision may depend on.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The Unix time at which it joined the channel's queue. It never decreases.
    pub now_ms: i64,
    /// Where it happened.
    pub channel: Channel<'a>,
    /// Empty for a timer.
    pub message: Message<'a>,
    /// The name of the timer that fired.
    pub timer: Option<&'a str>,
    /// The channel's live conversations, ordered by key.
    pub bindings: Vec<Binding<'a>>,
    /// The channel's armed timers, ordered by name.
    pub timers: Vec<Timer<'a>>,
    /// What [`Decision::remember`](super::Decision::remember) last stored for the channel.
    pub state: &'a [u8],
    /// Random, and fixed for this event.
    pub seed: u64,
    /// Set when the message is the note of an agent that asks for one. See [`FEATURE_HANDOVER`](super::FEATURE_HANDOVER).
    pub handover: Option<Handover<'a>>,
    /// The outside data, as JSON. Empty when there is none.
    pub data: &'a str,
}

/// An agent's request that another take its conversation over. A delivery to another conversation grants it. With no
/// delivery, the agent is told that it was declined.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Handover<'a> {
    /// Of the conversation that asks.
    pub key: &'a str,
    /// The agent that it asks for.
    pub agent: &'a str,
}

/// Describes a part of a message that is not text.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Attachment<'a> {
    /// "image", "audio" or "resource".
    pub kind: &'a str,
    /// Such as "image/png".
    pub mime_type: &'a str,
    /// In bytes; 0 for a link.
    pub size: u64,
    /// A file's name, if it has one.
    pub name: &'a str,
}

/// A place on a server.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Channel<'a> {
    /// The server's id in the configuration.
    pub server: &'a str,
    /// Empty for an event of no channel.
    pub id: &'a str,
    /// What sort of place it is.
    pub kind: Kind,
    /// Its name for people.
    pub label: &'a str,
    /// Such as "discord".
    pub platform: &'a str,
}

/// What sort of place a [`Channel`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// No channel, as for a heartbeat.
    #[default]
    None,
    /// A direct message.
    Dm,
    /// A direct message among several people.
    GroupDm,
    /// Also whatever cannot be told.
    Channel,
}

/// What a server or a module sent.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Message<'a> {
    /// The server's id for it.
    pub id: &'a str,
    /// Empty outside a thread.
    pub thread: &'a str,
    /// The platform's id for its author.
    pub author_id: &'a str,
    /// A name that the author chose.
    pub author_name: &'a str,
    /// The text blocks, joined by newlines, cut at 64 KiB.
    pub text: &'a str,
    /// Sorted, and the same for every platform.
    pub tags: Vec<&'a str>,
    /// Scalars by dotted path, sorted. An array repeats its key.
    pub metadata: Vec<(&'a str, &'a str)>,
    /// Earlier than [`Event::now_ms`] for an event that was parked.
    pub accepted_ms: i64,
    /// The module that emitted it, if one did.
    pub module: &'a str,
    /// The server's feature set that sent it.
    pub feature_set: &'a str,
    /// The text was cut.
    pub truncated: bool,
    /// The first 64.
    pub attachments: Vec<Attachment<'a>>,
}

/// A key on the channel that points at a live conversation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Binding<'a> {
    /// As the policy spawned it.
    pub key: &'a str,
    /// The conversation's agent.
    pub agent: &'a str,
    /// From 1.
    pub generation: u32,
    /// From any channel; the spawn's time until there is one.
    pub last_delivery_ms: i64,
    /// Likewise, for a delivery that asked to wake.
    pub last_wake_ms: i64,
    /// Which channels share the conversation.
    pub scope: Scope,
    /// It was spawned for a [`Handover`], or from the context of such a conversation of its agent.
    pub handed_over: bool,
}

/// Which channels share a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// This channel alone.
    #[default]
    Channel,
    /// Every channel that spawns this agent and key.
    Shared,
    /// The agent's trunk.
    Trunk,
}

/// A timer that has yet to fire.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Timer<'a> {
    /// Unique on its channel.
    pub name: &'a str,
    /// When it is due.
    pub at_ms: i64,
}

impl<'a> Event<'a> {
    /// Reports whether the message has a tag.
    pub fn tagged(&self, tag: &str) -> bool {
        self.message.tags.contains(&tag)
    }

    /// Reports whether the message is meant for an agent: it is tagged so, or a module emitted it.
    pub fn addressed(&self) -> bool {
        !self.message.module.is_empty() || self.tagged(TAG_ADDRESSED)
    }

    /// Reports whether the message is the agent's own, sent back by the server.
    pub fn from_self(&self) -> bool {
        self.tagged(TAG_FROM_SELF)
    }

    /// Returns the first value under a dotted path of the message's metadata.
    pub fn metadata(&self, path: &str) -> Option<&'a str> {
        self.message.metadata.iter().find(|(key, _)| *key == path).map(|&(_, value)| value)
    }

    /// Returns the conversation that `key` points at.
    pub fn binding(&self, key: &str) -> Option<&Binding<'a>> {
        self.bindings.iter().find(|b| b.key == key)
    }

    /// Returns when the named timer will fire.
    pub fn armed(&self, name: &str) -> Option<i64> {
        self.timers.iter().find(|t| t.name == name).map(|t| t.at_ms)
    }

    pub(crate) fn decode(route: &'a [u8]) -> Self {
        let mut e = Self::default();
        for f in Fields(route) {
            match f.number {
                1 => e.now_ms = f.int,
                2 => e.channel.decode(f),
                3 => e.bindings.push(Binding::decode(f)),
                4 => e.state = f.bytes,
                5 => e.message.decode(f),
                6 => e.timer = Some(f.pair().0.text()),
                7 => e.seed = f.int as u64,
                8 => {
                    let (name, at) = f.pair();
                    e.timers.push(Timer { name: name.text(), at_ms: at.int });
                }
                9 => e.handover = Some(Handover { key: f.pair().0.text(), agent: f.pair().1.text() }),
                10 => e.data = f.text(),
                _ => {}
            }
        }
        e
    }
}

impl<'a> Channel<'a> {
    fn decode(&mut self, channel: Field<'a>) {
        for f in channel.fields() {
            match f.number {
                1 => self.server = f.text(),
                2 => self.id = f.text(),
                3 => self.kind = *[Kind::None, Kind::Dm, Kind::GroupDm].get(f.int as usize).unwrap_or(&Kind::Channel),
                4 => self.label = f.text(),
                5 => self.platform = f.text(),
                _ => {}
            }
        }
    }
}

impl<'a> Message<'a> {
    fn decode(&mut self, message: Field<'a>) {
        for f in message.fields() {
            match f.number {
                1 => self.id = f.text(),
                2 => self.thread = f.text(),
                3 => self.author_id = f.text(),
                4 => self.author_name = f.text(),
                5 => self.text = f.text(),
                6 => self.tags.push(f.text()),
                7 => {
                    let (key, value) = f.pair();
                    self.metadata.push((key.text(), value.text()));
                }
                8 => self.accepted_ms = f.int,
                9 => self.module = f.text(),
                10 => self.feature_set = f.text(),
                11 => self.truncated = f.int != 0,
                12 => self.attachments.push(Attachment::decode(f)),
                _ => {}
            }
        }
    }
}

impl<'a> Attachment<'a> {
    fn decode(attachment: Field<'a>) -> Self {
        let mut a = Self::default();
        for f in attachment.fields() {
            match f.number {
                1 => a.kind = f.text(),
                2 => a.mime_type = f.text(),
                3 => a.size = f.int as u64,
                4 => a.name = f.text(),
                _ => {}
            }
        }
        a
    }
}

impl<'a> Binding<'a> {
    fn decode(binding: Field<'a>) -> Self {
        let mut b = Self::default();
        for f in binding.fields() {
            match (f.number, f.int) {
                (1, _) => b.key = f.text(),
                (2, _) => b.agent = f.text(),
                (3, generation) => b.generation = generation as u32,
                (4, ms) => b.last_delivery_ms = ms,
                (5, ms) => b.last_wake_ms = ms,
                (6, 1) => b.scope = Scope::Shared,
                (6, 2) => b.scope = Scope::Trunk,
                (7, flag) => b.handed_over = flag != 0,
                _ => {}
            }
        }
        b
    }
}

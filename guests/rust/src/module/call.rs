use super::host::Host;
use crate::Result;

/// One run of a tool or hook. Its state and timers are those of its place's channel, and no other call on them runs
/// meanwhile.
pub struct Call<'a> {
    /// The Unix time.
    pub now_ms: i64,
    /// Stands for a channel and thread, or for no channel. It can be stored and emitted to later, but not read or
    /// made up.
    pub place: &'a str,
    /// On whose behalf the call runs.
    pub agent: &'a str,
    /// Of the message that led to the call.
    pub author_id: &'a str,
    /// Likewise.
    pub author_name: &'a str,
    /// Likewise.
    pub text: &'a str,
    host: &'a mut dyn Host,
    pub(super) attached: Vec<(String, Vec<u8>)>,
}

/// Asks for a call of [`Module::on_timer`](super::Module::on_timer).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timer {
    /// Like a key.
    pub name: String,
    /// The Unix time at which it is due.
    pub at_ms: i64,
    /// Handed back when it fires.
    pub data: Vec<u8>,
}

/// Is journalled and routed like a server's message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// Empty means the call's own.
    pub place: String,
    /// What the agent reads.
    pub text: String,
    /// For the policy and the gate.
    pub tags: Vec<String>,
    /// Optional. A second event with this id on the channel has no effect.
    pub id: String,
}

/// An HTTP request. The host adds the secret headers that the operator configured.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Empty means GET.
    pub method: String,
    /// On an allowed host.
    pub url: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// May be empty.
    pub body: Vec<u8>,
}

/// The answer to a [`Request`], after any redirects.
#[derive(Clone, Debug, Default)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    /// May be empty.
    pub body: Vec<u8>,
}

impl<'a> Call<'a> {
    pub(super) fn new(host: &'a mut dyn Host) -> Self {
        Self { now_ms: 0, place: "", agent: "", author_id: "", author_name: "", text: "", host, attached: Vec::new() }
    }

    /// Reads a key of the state, as this call has left it.
    pub fn get(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        self.host.get(key)
    }

    /// Sets a key, which has 1 to 1024 bytes and no control characters.
    pub fn put(&mut self, key: &str, value: impl AsRef<[u8]>) -> Result<()> {
        self.host.write(key, Some(value.as_ref()))
    }

    /// Removes a key, if it is there.
    pub fn delete(&mut self, key: &str) -> Result<()> {
        self.host.write(key, None)
    }

    /// Returns the keys that begin with `prefix` and their values, in order.
    pub fn list(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.host.list(prefix)
    }

    /// Arms a timer in place of any of that name. It survives a restart, and fires a second from now at the soonest.
    pub fn set_timer(&mut self, name: &str, at_ms: i64, data: impl AsRef<[u8]>) -> Result<()> {
        self.host.set_timer(Timer { name: name.into(), at_ms: at_ms.max(1), data: data.as_ref().into() })
    }

    /// Disarms a timer, if it is armed.
    pub fn cancel_timer(&mut self, name: &str) -> Result<()> {
        self.host.set_timer(Timer { name: name.into(), ..Timer::default() })
    }

    /// Sends an event.
    pub fn emit(&mut self, event: Event) -> Result<()> {
        self.host.emit(event)
    }

    /// Makes a request to an allowed host. It happens at once, and is not undone if the call fails.
    pub fn fetch(&mut self, request: Request) -> Result<Response> {
        self.host.fetch(request)
    }

    /// Replaces the policy's outside data with JSON of at most 256 KiB. It needs the permission `policy_data`.
    pub fn set_policy_data(&mut self, json: &str) -> Result<()> {
        self.host.set_policy_data(json)
    }

    /// Adds an image or audio to what the tool or hook returns.
    pub fn attach(&mut self, mime_type: &str, data: impl Into<Vec<u8>>) {
        self.attached.push((mime_type.into(), data.into()));
    }
}

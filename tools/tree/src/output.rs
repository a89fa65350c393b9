use std::any::Any;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Line, Page, Tone};

/// What a command returns: a JSON object for programs, and a page for people.
pub trait Output: Serialize + JsonSchema + Send + 'static {
    fn show(&self, page: &mut Page);

    /// Set when the call failed although it has this to show.
    fn failure(&self) -> Option<Error> {
        None
    }
}

/// The output of a command that has only a sentence to say.
#[derive(Serialize, JsonSchema)]
pub struct Message {
    message: String,
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Message { message: text.into() }
    }
}

impl Output for Message {
    fn show(&self, page: &mut Page) {
        page.line(Line::default().prose(Tone::Plain, &self.message));
    }
}

/// The [`Output`] of any command.
pub trait Answer: Any + Send {
    fn json(&self) -> Value;
    fn json_text(&self) -> String;
    fn page(&self) -> Page;
    fn error(&self) -> Option<Error>;
}

impl dyn Answer {
    /// The output that this is, if it is an `O`.
    pub fn downcast<O: Output>(&self) -> Option<&O> {
        (self as &dyn Any).downcast_ref()
    }
}

impl<O: Output> Answer for O {
    fn json(&self) -> Value {
        serde_json::to_value(self).unwrap_or_else(unwritable)
    }

    fn json_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|cause| unwritable(cause).to_string())
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        self.show(&mut page);
        page
    }

    fn error(&self) -> Option<Error> {
        self.failure()
    }
}

fn unwritable(cause: serde_json::Error) -> Value {
    Error::new(crate::Code::Internal, format!("the answer is not JSON: {cause}")).json()
}

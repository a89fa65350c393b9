use dot_tree::{Answer, Error};
use serde_json::{Value, json};

/// How a call ended. One that failed in part has both.
pub(crate) struct Reply {
    /// As JSON text, since most are only passed on.
    pub(crate) result: Option<String>,
    pub(crate) error: Option<Error>,
}

impl Reply {
    pub(crate) fn of(answer: Box<dyn Answer>) -> Self {
        Reply { result: Some(answer.json_text()), error: answer.error() }
    }

    /// `{"ok":true,"result":…}` or the error, after the `id` if it is to have one.
    pub(crate) fn line(&self, id: Option<&Value>) -> String {
        let head = self.error.as_ref().map_or_else(|| json!({"ok": true}), Error::json).to_string();
        let id = id.map(|id| format!("\"id\":{id},")).unwrap_or_default();
        let keys = &head[1..head.len() - 1];
        match &self.result {
            Some(result) => format!("{{{id}{keys},\"result\":{result}}}"),
            None => format!("{{{id}{keys}}}"),
        }
    }
}

impl From<Value> for Reply {
    fn from(result: Value) -> Self {
        Reply { result: Some(result.to_string()), error: None }
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        Reply { result: None, error: Some(error) }
    }
}

//! A decision is approved in another folder than it was proposed in, so its paths are stored whole.

use std::any::TypeId;
use std::path::{Path, PathBuf};

use dot_tree::{Call, Context, Dirs, Error, OrFail, Param, Result};
use serde_json::Value;

/// The value names that mark an argument of another type than `PathBuf` as a path.
const PATH_NAMES: [&str; 4] = ["PATH", "FILE", "FOLDER", "DIR"];
/// The argument that means the current folder when it is left out.
const WORKING_FOLDER: &str = "cwd";

/// `call` with each relative path as it is meant here and now.
pub(super) fn anchor(cx: &Context<'_>, mut call: Call) -> Result<Call> {
    for param in
        cx.tool().command(&call.command)?.params().all.iter().filter(|param| is_path(param))
    {
        if param.key == WORKING_FOLDER && call.params.get(&param.key).is_none_or(Value::is_null) {
            call.params.insert(param.key.clone(), ".".into());
        }
        let values = match call.params.get_mut(&param.key) {
            Some(Value::Array(values)) => values.as_mut_slice(),
            Some(value) => std::slice::from_mut(value),
            None => continue,
        };
        for value in values {
            if let Value::String(typed) = value
                && is_relative(typed)
            {
                *typed = absolute(typed)?;
            }
        }
    }
    Ok(call)
}

fn is_path(param: &Param) -> bool {
    let names = param.arg.get_value_names().unwrap_or_default();
    param.arg.get_value_parser().type_id() == TypeId::of::<PathBuf>()
        || names.iter().any(|name| PATH_NAMES.contains(&name.as_str()))
}

fn is_relative(typed: &str) -> bool {
    Path::new(typed).is_relative() && Dirs::after_home(typed).is_none()
}

fn absolute(typed: &str) -> Result<String> {
    let path = std::path::absolute(typed).or_fail(format_args!("find `{typed}`"))?;
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| Error::usage(format!("{} is not UTF-8 text", path.display())))
}

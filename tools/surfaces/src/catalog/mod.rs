//! The commands as agents and scripts know them.

mod browse;
pub(crate) mod schema;

use dot_tree::{Call, CommandKind, Consent, Leaf, Origin, Param, Result, Tool, ValueType};
use heck::ToKebabCase;
use serde_json::{Map, Value};

pub(crate) use browse::{Description, Listing, commands, describe};

pub(crate) type Object = Map<String, Value>;

/// The parameters that every change has, and their help.
const CHANGE_FLAGS: [(&str, &str); 2] = [
    ("check", "Only say what would change, and change nothing"),
    ("force", "Skip the check and run every step"),
];

/// The commands that are not for people only.
pub(crate) fn offered(tool: &Tool) -> impl Iterator<Item = &Leaf> {
    tool.commands().iter().filter(|leaf| !leaf.people_only)
}

/// One parameter of an agent's tool.
pub(crate) struct Input {
    pub(crate) key: String,
    /// Its flag under `--agent`, without the dashes.
    pub(crate) flag: String,
    pub(crate) value_type: ValueType,
    pub(crate) variadic: bool,
    pub(crate) required: bool,
    help: String,
    default: Option<String>,
    choices: Vec<String>,
}

/// An argument that would raise the command's class is left out.
pub(crate) fn inputs(leaf: &Leaf) -> Vec<Input> {
    let own = leaf
        .params()
        .all
        .into_iter()
        .filter(|param| param.raises.is_none_or(|access| access <= leaf.access));
    let flag = |&(name, help): &(&str, &str)| Input {
        key: name.to_owned(),
        flag: name.to_owned(),
        value_type: ValueType::Boolean,
        variadic: false,
        required: false,
        help: help.to_owned(),
        default: None,
        choices: Vec::new(),
    };
    own.map(Input::from)
        .chain(CHANGE_FLAGS.iter().filter(|_| leaf.kind == CommandKind::Change).map(flag))
        .collect()
}

impl From<Param> for Input {
    fn from(Param { key, value_type, variadic, arg, .. }: Param) -> Self {
        let takes_text = value_type != ValueType::Boolean;
        Input {
            key,
            flag: arg.get_long().unwrap_or(arg.get_id().as_str()).to_kebab_case(),
            value_type,
            variadic,
            required: arg.is_required_set(),
            help: arg.get_help().map(ToString::to_string).unwrap_or_default(),
            default: arg
                .get_default_values()
                .first()
                .filter(|_| takes_text)
                .map(|value| value.to_string_lossy().into_owned()),
            choices: arg
                .get_possible_values()
                .iter()
                .filter(|_| takes_text)
                .map(|value| value.get_name().to_owned())
                .collect(),
        }
    }
}

/// The call that an agent's `params` stand for. Where a call is a message, long commands become jobs.
pub(crate) fn call(
    leaf: &Leaf,
    mut params: Object,
    origin: Origin,
    consent: Consent,
) -> Result<Call> {
    let [check, force] = CHANGE_FLAGS.map(|(name, _)| {
        match (leaf.kind == CommandKind::Change).then(|| params.shift_remove(name)).flatten() {
            None | Some(Value::Null) => Ok(false),
            Some(Value::Bool(given)) => Ok(given),
            Some(_) => Err(dot_tree::Error::usage(format!("`{name}` must be of type boolean"))),
        }
    });
    let detach = origin != Origin::CodeMode;
    Ok(Call {
        params,
        origin,
        consent,
        check: check?,
        force: force?,
        detach,
        ..Call::new(&leaf.id)
    })
}

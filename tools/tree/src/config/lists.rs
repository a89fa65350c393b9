//! One string where a list goes is a list of that string.

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeValue, Error, ValueDeserializer};

pub(super) fn deserialize<C: DeserializeOwned>(
    mut section: Spanned<DeValue<'_>>,
) -> Result<C, Error> {
    // Only the type knows where a list goes, so each string that it refuses is tried as one.
    let mut last_error: Option<Error> = None;
    loop {
        let error = match C::deserialize(ValueDeserializer::from(section.clone())) {
            Ok(settings) => return Ok(settings),
            Err(error) => error,
        };
        if let Some(last) = last_error.filter(|last| last.span() == error.span()) {
            return Err(last);
        }
        if !wrap_culprit(&mut section, &error) {
            return Err(error);
        }
        last_error = Some(error);
    }
}

/// Puts the string that `error` points at into a list. False if it points at none.
fn wrap_culprit(value: &mut Spanned<DeValue<'_>>, error: &Error) -> bool {
    if value.get_ref().is_str() && error.span() == Some(value.span()) {
        let list = DeValue::Array([value.clone()].into_iter().collect());
        *value.get_mut() = list;
        return true;
    }
    match value.get_mut() {
        DeValue::Table(table) => table.iter_mut().any(|(_, inner)| wrap_culprit(inner, error)),
        _ => false,
    }
}

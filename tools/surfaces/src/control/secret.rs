//! A server's key, and the file that its clients find it in.

use std::path::PathBuf;

use dot_tree::{Dirs, Error, Result, files};
use subtle::ConstantTimeEq;

#[derive(Clone)]
pub(super) struct Secret(pub(super) String);

/// A file for the owner's eyes only, which goes when this does.
pub(crate) struct Notice {
    pub(super) path: PathBuf,
    text: String,
}

impl Secret {
    pub(super) fn fresh() -> Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes)
            .map_err(|cause| Error::failed(format!("cannot make a key: {cause}")))?;
        Ok(Secret(bytes.iter().map(|byte| format!("{byte:02x}")).collect()))
    }

    pub(super) fn is(&self, offered: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(offered).into()
    }
}

impl Notice {
    pub(crate) fn post(path: PathBuf, text: String) -> Result<Self> {
        Dirs::create_parent(&path)?;
        // A file that was left there would pass on its mode.
        let _ = std::fs::remove_file(&path);
        files::replace(&path, &text, true).map(|()| Notice { path, text })
    }
}

impl Drop for Notice {
    fn drop(&mut self) {
        // A later server may have taken its place.
        if std::fs::read_to_string(&self.path).is_ok_and(|text| text == self.text) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

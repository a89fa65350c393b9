//! What a manager's settings add to the system's certificates and proxy variables.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::{Certificate, Client, NoProxy, Proxy};

use super::Trouble;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
/// Big enough that the largest record arrives without a pause for the window.
const WINDOW: u32 = 16 << 20;

/// How to connect. Servers with equal routes share their connections.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    pub(crate) proxy: Option<String>,
    /// The hosts that are reached without `proxy`, with commas between them.
    pub(crate) no_proxy: Option<String>,
    /// Files of certificates to trust.
    pub(crate) certificate_files: Vec<PathBuf>,
    /// Certificates to trust, as PEM.
    pub(crate) certificates: Vec<String>,
}

impl Route {
    #[expect(clippy::disallowed_methods, reason = "this is the door")]
    pub(super) fn client(&self) -> Result<Client, Trouble> {
        let mut builder = Client::builder()
            .user_agent(concat!("dot/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_LIMIT)
            .http2_initial_stream_window_size(WINDOW)
            .http2_initial_connection_window_size(WINDOW)
            .tls_certs_merge(self.trusted());
        if let Some(address) = &self.proxy {
            let exceptions = match &self.no_proxy {
                Some(hosts) => NoProxy::from_string(hosts),
                None => NoProxy::from_env(),
            };
            let proxy = Proxy::all(address).map_err(|_| Trouble::AskManager)?;
            builder = builder.proxy(proxy.no_proxy(exceptions));
        }
        builder.build().map_err(|_| Trouble::AskManager)
    }

    /// One that cannot be read is left out. If it was needed, the refusal says so.
    fn trusted(&self) -> Vec<Certificate> {
        let files = self.certificate_files.iter().filter_map(|file| std::fs::read(file).ok());
        let texts = self.certificates.iter().map(|text| text.clone().into_bytes());
        files.chain(texts).flat_map(|pem| Certificate::from_pem_bundle(&pem)).flatten().collect()
    }
}

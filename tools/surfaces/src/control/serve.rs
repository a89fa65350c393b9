use std::sync::Arc;

use dot_tree::{OrFail, Origin, Result, Tool};
use serde_json::{Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::http::Http;
use super::port::{Control, Port};
use super::protocol::next_message;
use super::{Allowance, Reply, Service, print};
use crate::entrance::{Entrance, Left};

/// Answer {"id":…,"method":…,"params":…} lines, on standard input or on a port
///
/// The methods are engine.commands, engine.describe, engine.execute, engine.batch, app.ping and app.version.
/// With a port, it prints where it is and where its key is, and runs until it is stopped.
#[derive(clap::Args)]
struct Serve {
    #[command(flatten)]
    control: Control,
    /// Serve MCP at /mcp, and POST /v1/COMMAND, on this port of 127.0.0.1; 0 picks one
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    #[command(flatten)]
    allowance: Allowance,
}

pub(crate) fn serve() -> Entrance {
    Entrance::new("serve", enter)
}

fn enter(tool: &'static Tool, Serve { control, http, allowance }: Serve) -> Result<Left> {
    let service = |origin| Service::new(tool, origin, allowance.consent(), None);
    match (control.port()?, http) {
        (None, None) => on_standard_input(&service(Origin::Control)),
        (control, http) => on_ports(Arc::new(service(Origin::Port)), control, http)?,
    }
    Ok(None)
}

fn on_standard_input(service: &Service) {
    let (mut input, mut count) = (std::io::stdin().lock(), 0);
    while let Some(message) = next_message(&mut input, &mut count, true) {
        if !print(&message.map_or_else(
            |error| Reply::from(error).line(Some(&Value::Null)),
            |message| service.answer(message),
        )) {
            break;
        }
    }
}

fn on_ports(service: Arc<Service>, control: Option<u16>, http: Option<u16>) -> Result<()> {
    let mut stop = Signals::new([SIGINT, SIGTERM, SIGHUP]).or_fail("listen for signals")?;
    let port = control.map(|port| Port::open(Arc::clone(&service), port)).transpose()?;
    let http = http.map(|port| Http::open(Arc::clone(&service), port)).transpose()?;
    let mut ready = json!({});
    if let Some(port) = &port {
        (ready["port"], ready["keyFile"]) =
            (port.number.into(), port.key.path.to_string_lossy().into());
    }
    if let Some(http) = &http {
        (ready["baseUrl"], ready["tokenFile"]) =
            (http.base_url.as_str().into(), http.notice.path.to_string_lossy().into());
    }
    print(&ready.to_string());
    stop.forever().next();
    service.wind_down();
    http.iter().for_each(|http| http.mcp.wind_down());
    Ok(())
}

use std::process::{Child, Stdio};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use crate::race::{report, resident_memory, timed};
use crate::support::{Client, World};

/// Makes this program the least that rmcp can be.
pub(crate) const BARE: &str = "--bare-server";

/// It always gives this answer.
struct Bare(CallToolResult);

impl ServerHandler for Bare {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(self.0.clone().into())
    }
}

pub(crate) fn bare_server() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let answer = std::env::args()
            .nth(2)
            .map(|file| serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap());
        let bare = Bare(CallToolResult::structured(answer.unwrap_or(json!({"count": 1}))));
        bare.serve(rmcp::transport::stdio()).await.unwrap().waiting().await.unwrap()
    });
}

fn spawn(world: &World, line: &str) -> Child {
    let mut words = line.split(' ');
    world
        .command(world.path("bin").join(words.next().unwrap()))
        .args(words)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap()
}

fn with_bare_server() -> World {
    let world = World::new();
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), world.path("bin/bare")).unwrap();
    world
}

pub(crate) fn start() {
    let world = with_bare_server();
    let tools = world.mcp("").tools().len();
    world.allow("bun");
    let modules = which::which("tsc")
        .unwrap()
        .canonicalize()
        .unwrap()
        .ancestors()
        .find(|path| path.ends_with("node_modules"))
        .unwrap()
        .to_owned();
    world.write(
        "home/peer.ts",
        format!(
            "import {{ Cli, z }} from 'incur';
            const cli = Cli.create('peer', {{ description: 'A peer' }});
            for (let n = 0; n < {tools}; n++) cli.command(`tool${{n}}`, {{
                description: 'A tool', options: z.object({{ name: z.string().optional() }}),
                run: () => ({{ count: 1 }}) }});
            cli.serve();"
        ),
    );
    world.sh(&format!(
        "ln -s {} .; bun build --compile --minify peer.ts --outfile $WORLD/bin/incur",
        modules.display()
    ));

    let servers = [
        ("dot mcp", "dot mcp", tools),
        ("incur, compiled with Bun", "incur --mcp", tools),
        ("bare rmcp", "bare --bare-server", 0),
    ];
    let (mut times, mut memory) = (vec![Vec::new(); servers.len()], [0.0; 3]);
    for _ in 0..30 {
        for (index, (_, line, expected)) in servers.iter().enumerate() {
            let mut listed = None;
            times[index].push(timed(|| {
                let mut client = Client::of(spawn(&world, line));
                client.send("tools/list", json!({}));
                listed = Some((client.read_line(), client));
            }));
            let (list, mut client) = listed.unwrap();
            assert_eq!(list.matches("inputSchema").count(), *expected);
            memory[index] = resident_memory(client.server.id());
            client.server.kill().unwrap();
        }
    }
    report(
        &format!("From spawn to a list of {tools} tools"),
        servers.iter().map(|(name, ..)| *name).zip(times),
    );
    for ((name, ..), megabytes) in servers.iter().zip(memory) {
        println!("  {:<44}{megabytes:>10.1} MB", format!("{name}, peak memory"));
    }
    println!(
        "  --compact --read-only lists in {} bytes",
        json!(world.mcp("--compact --read-only").tools()).to_string().len()
    );
}

pub(crate) fn call() {
    for items in [1, 60, 5000] {
        let world = with_bare_server();
        crate::control::pending(&world, items);
        world.write("home/answer", world.mcp("").call("updates_status", json!({})).to_string());
        let mut clients = ["bare --bare-server", "bare --bare-server answer", "dot mcp"]
            .map(|line| Client::of(spawn(&world, line)));
        let server = world.serve("");
        let mut link = world.connect(server.port);
        let request = link.message("engine.execute", json!({"command": "updates.status"}));
        let mut times = [(); 4].map(|()| Vec::new());
        for _ in 0..if items > 100 { 100 } else { 3000 } {
            for (client, times) in clients.iter_mut().zip(&mut times) {
                times.push(timed(|| {
                    client.send("tools/call", json!({"name": "updates_status"}));
                    assert!(client.read_line().contains("count"));
                }));
            }
            times[3].push(timed(|| assert!(link.exchange(&request).contains("count"))));
        }
        report(
            &format!("A cached status call, {items} items"),
            [
                "bare rmcp call",
                "the same, giving dot's answer ready-made",
                "dot mcp",
                "the control port",
            ]
            .into_iter()
            .zip(times),
        );
    }
}

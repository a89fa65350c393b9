use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};
use serde_json::json;

use crate::race::{report, timed};
use crate::support::{Connection, World};

pub(crate) fn pending(world: &World, items: usize) {
    world
        .custom(
            "demo",
            &(0..items).map(|n| format!("package-{n} 1.{n}.0 -> 1.{n}.1\n")).collect::<String>(),
            "",
        )
        .dot("refresh");
}

pub(crate) fn crowd() {
    let world = World::new();
    pending(&world, 60);
    let server = world.serve("");
    let client = |mut link: Connection| {
        let request = link.message("engine.execute", json!({"command": "updates.status"}));
        (0..1000)
            .filter(|_| {
                link.exchange(&request)
                    .contains(r#""ok":true,"result":{"version":1,"system":"updates","count":60"#)
            })
            .count()
    };
    let mut answered = 0;
    let time = timed(|| {
        std::thread::scope(|scope| {
            let clients: Vec<_> =
                (0..16).map(|_| scope.spawn(|| client(world.connect(server.port)))).collect();
            answered = clients.into_iter().map(|client| client.join().unwrap()).sum();
        });
    });
    report(
        &format!("16 clients making 1,000 calls each: {answered} answered"),
        [("the control port", vec![time])],
    );
}

pub(crate) fn panel() {
    for items in [60, 5000] {
        let world = World::new();
        pending(&world, items);
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..50 {
            times[0].push(timed(|| {
                world
                    .command(world.path("bin/dot"))
                    .args(["status", "--json"])
                    .stdout(Stdio::null())
                    .status()
                    .unwrap()
            }));
            times[1].push(first_frame(&world));
        }
        report(
            &format!("The panel's first frame, {items} items"),
            ["dot status --json", "dot panel"].into_iter().zip(times),
        );
    }
}

/// From its start until the last line of a frame that has the status in it.
fn first_frame(world: &World) -> Duration {
    let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&ours)
        .and_then(|()| unlockpt(&ours))
        .and_then(|()| {
            tcsetwinsize(&ours, Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 })
        })
        .unwrap();
    let name = ptsname(&ours, Vec::new()).unwrap().into_string().unwrap();
    let theirs = || std::fs::File::options().read(true).write(true).open(&name).unwrap();
    let (mut screen, mut command, mut panel) =
        (std::fs::File::from(ours), world.host_command("setsid"), None);
    command.arg("--ctty").arg(world.path("bin/dot")).arg("panel").stdin(theirs()).stdout(theirs());
    let time = timed(|| {
        panel = Some(command.spawn().unwrap());
        let (mut seen, mut chunk) = (Vec::<u8>::new(), [0; 8192]);
        while !seen.windows(5).any(|word| word == b"apply") {
            let size = screen.read(&mut chunk).unwrap();
            seen.extend(&chunk[..size]);
        }
    });
    let mut panel = panel.unwrap();
    panel.kill().and_then(|()| panel.wait()).unwrap();
    time
}

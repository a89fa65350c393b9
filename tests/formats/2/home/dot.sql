PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            state TEXT NOT NULL,
            command TEXT NOT NULL,
            params TEXT NOT NULL,
            line TEXT NOT NULL,
            reason TEXT NOT NULL,
            origin TEXT NOT NULL,
            plan TEXT NOT NULL,
            step TEXT,
            boot TEXT,
            created_at INTEGER NOT NULL,
            message TEXT
        );
CREATE TABLE link_folders (path TEXT PRIMARY KEY, made INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "link_folders" VALUES('@WORLD@/home',0);
INSERT INTO "link_folders" VALUES('@WORLD@/home/.app',0);
INSERT INTO "link_folders" VALUES('@WORLD@/home/.local/state/dot/backups',1);
INSERT INTO "link_folders" VALUES('@WORLD@/home/.local/state/dot/backups/2027-01-02-111132.769',1);
INSERT INTO "link_folders" VALUES('@WORLD@/home/.new',1);
CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            command TEXT NOT NULL,
            changed_by TEXT NOT NULL,
            line TEXT NOT NULL,
            origin TEXT NOT NULL,
            state TEXT NOT NULL,
            error TEXT,
            started_at INTEGER NOT NULL,
            ended_at INTEGER
        );
INSERT INTO "runs" VALUES(1,'links.apply','links.apply','dot links apply --replace','script','"done"',NULL,1798888292,1798888292);
CREATE TABLE steps (
            run INTEGER NOT NULL REFERENCES runs,
            number INTEGER NOT NULL,
            id TEXT NOT NULL,
            report TEXT NOT NULL,
            PRIMARY KEY (run, number)
        );
INSERT INTO "steps" VALUES(1,1,'conflicts','{"id":"conflicts","title":"back up and replace","state":"done","message":null,"items":[{"id":"links:~/.rc","name":"~/.rc","from":null,"to":"b","undoable":true}],"notes":["what was there is in ~/.local/state/dot/backups/2027-01-02-111132.769"]}');
INSERT INTO "steps" VALUES(1,2,'links','{"id":"links","title":"links","state":"done","message":null,"items":[{"id":"links:~/.app","name":"~/.app","from":null,"to":"b","undoable":true},{"id":"links:~/.new/file","name":"~/.new/file","from":null,"to":"b","undoable":true}]}');
CREATE TABLE subjects (
            subject TEXT NOT NULL COLLATE NOCASE,
            run INTEGER NOT NULL REFERENCES runs,
            PRIMARY KEY (subject, run)
        ) WITHOUT ROWID;
INSERT INTO "subjects" VALUES('conflicts',1);
INSERT INTO "subjects" VALUES('links',1);
INSERT INTO "subjects" VALUES('links apply',1);
INSERT INTO "subjects" VALUES('links.apply',1);
INSERT INTO "subjects" VALUES('links:~/.app',1);
INSERT INTO "subjects" VALUES('links:~/.new/file',1);
INSERT INTO "subjects" VALUES('links:~/.rc',1);
INSERT INTO "subjects" VALUES('~/.app',1);
INSERT INTO "subjects" VALUES('~/.new/file',1);
INSERT INTO "subjects" VALUES('~/.rc',1);
CREATE TABLE undo_batches (id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, step TEXT NOT NULL, records TEXT NOT NULL);
INSERT INTO "undo_batches" VALUES(1,1,'conflicts','[["links:~/.rc",{"path":"@WORLD@/home/.rc","from":{"File":{"kept":"@WORLD@/home/.local/state/dot/backups/2027-01-02-111132.769/.rc"}},"to":{"Link":".dotfiles/b/.rc"}}]]');
INSERT INTO "undo_batches" VALUES(2,1,'links','[["links:~/.app",{"path":"@WORLD@/home/.app","from":{"Link":".dotfiles/a/.app"},"to":{"Folder":[["one","../.dotfiles/a/.app/one"],["two","../.dotfiles/b/.app/two"]]}}],["links:~/.new/file",{"path":"@WORLD@/home/.new/file","from":"Absent","to":{"Link":"../.dotfiles/b/.new/file"}}]]');
CREATE TABLE versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO "versions" VALUES('history',2);
INSERT INTO "versions" VALUES('links',1);
INSERT INTO "versions" VALUES('inbox',1);
CREATE INDEX undo_batches_by_step ON undo_batches (run, step);
CREATE INDEX decisions_by_state ON decisions (state);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',1);
COMMIT;

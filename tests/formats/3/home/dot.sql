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
        , tracked_by TEXT NOT NULL DEFAULT '[]', last_run INTEGER);
INSERT INTO "decisions" VALUES(1,'"open"','links.remove','{"packages":["a"]}','dot links remove a','Not needed','script','["links:~/.own (removed)","links:~/.rc (removed)"]',NULL,NULL,1799080236,NULL,'[]',6);
CREATE TABLE link_folders (path TEXT PRIMARY KEY, made INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "link_folders" VALUES('@WORLD@/home',0);
CREATE TABLE link_packages (name TEXT PRIMARY KEY, standing TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "link_packages" VALUES('a','"Linked"');
INSERT INTO "link_packages" VALUES('b','"Removed"');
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
        , parent INTEGER REFERENCES runs, backward INTEGER NOT NULL DEFAULT 0, undone INTEGER NOT NULL DEFAULT 0, undone_by INTEGER REFERENCES runs);
INSERT INTO "runs" VALUES(1,'links.apply','links.apply','dot links apply a b','script','"done"',NULL,1799080236,1799080236,NULL,0,0,NULL);
INSERT INTO "runs" VALUES(2,'links.remove','links.remove','dot links remove b','script','"done"',NULL,1799080236,1799080236,NULL,0,0,NULL);
INSERT INTO "runs" VALUES(3,'links.adopt','links.adopt','dot links adopt --package=a .own','script','"done"',NULL,1799080236,1799080236,NULL,0,0,NULL);
INSERT INTO "runs" VALUES(4,'links.apply','links.apply','dot links apply c','script','"done"',NULL,1799080236,1799080236,NULL,0,1,5);
INSERT INTO "runs" VALUES(5,'undo','links.apply','dot undo','script','"done"',NULL,1799080236,1799080236,NULL,1,0,NULL);
INSERT INTO "runs" VALUES(6,'inbox.propose','inbox.propose','dot inbox propose ''--reason=Not needed'' links.remove ''***''','script','"done"',NULL,1799080236,1799080236,NULL,0,0,NULL);
CREATE TABLE steps (
            run INTEGER NOT NULL REFERENCES runs,
            number INTEGER NOT NULL,
            id TEXT NOT NULL,
            report TEXT NOT NULL,
            PRIMARY KEY (run, number)
        );
INSERT INTO "steps" VALUES(1,1,'links','{"id":"links","title":"links","state":"done","message":null,"items":[{"id":"links:~/.b","name":"~/.b","from":null,"to":"b","undoable":true},{"id":"links:~/.rc","name":"~/.rc","from":null,"to":"a","undoable":true}]}');
INSERT INTO "steps" VALUES(2,1,'links','{"id":"links","title":"links","state":"done","message":null,"items":[{"id":"links:~/.b","name":"~/.b","from":null,"to":null,"undoable":true,"kind":"removal"}]}');
INSERT INTO "steps" VALUES(3,1,'links','{"id":"links","title":"links","state":"done","message":null,"items":[{"id":"links:~/.own","name":"~/.own","from":null,"to":"a","undoable":true}]}');
INSERT INTO "steps" VALUES(4,1,'links','{"id":"links","title":"links","state":"done","message":null,"items":[{"id":"links:~/.c","name":"~/.c","from":null,"to":"c","undoable":true}]}');
INSERT INTO "steps" VALUES(5,1,'links','{"id":"links","title":"links","state":"done","message":null,"items":[{"id":"links:~/.c","name":"~/.c","from":null,"to":null,"undoable":true,"kind":"removal"}]}');
CREATE TABLE subjects (
            subject TEXT NOT NULL COLLATE NOCASE,
            run INTEGER NOT NULL REFERENCES runs,
            PRIMARY KEY (subject, run)
        ) WITHOUT ROWID;
INSERT INTO "subjects" VALUES('inbox',6);
INSERT INTO "subjects" VALUES('inbox propose',6);
INSERT INTO "subjects" VALUES('inbox.propose',6);
INSERT INTO "subjects" VALUES('links',1);
INSERT INTO "subjects" VALUES('links',2);
INSERT INTO "subjects" VALUES('links',3);
INSERT INTO "subjects" VALUES('links',4);
INSERT INTO "subjects" VALUES('links',5);
INSERT INTO "subjects" VALUES('links adopt',3);
INSERT INTO "subjects" VALUES('links apply',1);
INSERT INTO "subjects" VALUES('links apply',4);
INSERT INTO "subjects" VALUES('links remove',2);
INSERT INTO "subjects" VALUES('links.adopt',3);
INSERT INTO "subjects" VALUES('links.apply',1);
INSERT INTO "subjects" VALUES('links.apply',4);
INSERT INTO "subjects" VALUES('links.remove',2);
INSERT INTO "subjects" VALUES('links:~/.b',1);
INSERT INTO "subjects" VALUES('links:~/.b',2);
INSERT INTO "subjects" VALUES('links:~/.c',4);
INSERT INTO "subjects" VALUES('links:~/.c',5);
INSERT INTO "subjects" VALUES('links:~/.own',3);
INSERT INTO "subjects" VALUES('links:~/.rc',1);
INSERT INTO "subjects" VALUES('undo',5);
INSERT INTO "subjects" VALUES('~/.b',1);
INSERT INTO "subjects" VALUES('~/.b',2);
INSERT INTO "subjects" VALUES('~/.c',4);
INSERT INTO "subjects" VALUES('~/.c',5);
INSERT INTO "subjects" VALUES('~/.own',3);
INSERT INTO "subjects" VALUES('~/.rc',1);
CREATE TABLE undo_batches (id INTEGER PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs, step TEXT NOT NULL, records TEXT NOT NULL, command TEXT);
INSERT INTO "undo_batches" VALUES(1,1,'links','[["links:~/.b",{"path":"@WORLD@/home/.b","from":"Absent","to":{"Link":".dotfiles/b/.b"}}],["links:~/.rc",{"path":"@WORLD@/home/.rc","from":"Absent","to":{"Link":".dotfiles/a/.rc"}}]]','links.apply');
INSERT INTO "undo_batches" VALUES(2,2,'links','[["links:~/.b",{"path":"@WORLD@/home/.b","from":{"Link":".dotfiles/b/.b"},"to":"Absent"}]]','links.remove');
INSERT INTO "undo_batches" VALUES(3,3,'links','[["links:~/.own",{"path":"@WORLD@/home/.own","from":{"File":{"kept":"@WORLD@/home/.dotfiles/a/.own"}},"to":{"Link":".dotfiles/a/.own"}}]]','links.adopt');
INSERT INTO "undo_batches" VALUES(4,4,'links','[["links:~/.c",{"path":"@WORLD@/home/.c","from":"Absent","to":{"Link":".dotfiles/c/.c"}}]]','links.apply');
INSERT INTO "undo_batches" VALUES(5,5,'links','[["links:~/.c",{"path":"@WORLD@/home/.c","from":{"Link":".dotfiles/c/.c"},"to":"Absent"}]]','links.apply');
CREATE TABLE versions (owner TEXT PRIMARY KEY, version INTEGER NOT NULL);
INSERT INTO "versions" VALUES('history',3);
INSERT INTO "versions" VALUES('links',2);
INSERT INTO "versions" VALUES('inbox',2);
CREATE INDEX undo_batches_by_step ON undo_batches (run, step);
CREATE INDEX runs_by_parent ON runs (parent) WHERE parent IS NOT NULL;
CREATE INDEX decisions_by_state ON decisions (state);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',6);
INSERT INTO "sqlite_sequence" VALUES('decisions',1);
COMMIT;

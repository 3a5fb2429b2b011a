CREATE EXTENSION mcp_endpoint;
CREATE ROLE bench LOGIN PASSWORD 'bench' IN ROLE aidb_users;

CREATE TABLE wide AS
SELECT n AS id, n * 1000003::bigint AS big, (n / 7.0)::numeric(12, 2) AS amount, 'customer number ' || n AS label,
       timestamptz '2025-01-01 00:00+00' + n * interval '61.5 seconds' AS at, n % 2 = 0 AS even,
       md5(n::text)::uuid AS token, jsonb_build_object('n', n, 'tags', jsonb_build_array('a', 'b')) AS extra
FROM generate_series(1, 10000) AS n;
GRANT SELECT ON wide TO bench;
ANALYZE wide;

SELECT aidb.create_sql_tool('add_one', 'Adds one', 'SELECT ${n} + 1 AS answer',
    aidb.tool_params(aidb.tool_param('n', 'int', 'A number')));

CREATE TABLE artist (artist_id int PRIMARY KEY, name varchar(120));
CREATE TABLE album (album_id int PRIMARY KEY, title varchar(160) NOT NULL, artist_id int NOT NULL REFERENCES artist);
CREATE TABLE track (
    track_id int PRIMARY KEY, name varchar(200) NOT NULL, album_id int REFERENCES album, price numeric(10, 2) NOT NULL, plays int NOT NULL);
CREATE INDEX ON album (artist_id);
CREATE INDEX ON track (album_id);
INSERT INTO artist SELECT n, 'Artist ' || n FROM generate_series(1, 275) AS n;
INSERT INTO album SELECT n, 'Album ' || n, n % 275 + 1 FROM generate_series(1, 350) AS n;
INSERT INTO track SELECT n, 'Track ' || n || '.', n % 350 + 1, 0.99, 0 FROM generate_series(1, 3500) AS n;
GRANT SELECT, UPDATE ON artist, album, track TO bench;
ANALYZE artist, album, track;

SELECT aidb.create_sql_tool('find_track', 'Finds a track',
    'SELECT t.name, al.title, ar.name AS artist, t.price FROM track t JOIN album al USING (album_id) '
    'JOIN artist ar USING (artist_id) WHERE t.track_id = ${id}',
    aidb.tool_params(aidb.tool_param('id', 'int', 'Its id')));
SELECT aidb.create_sql_tool('play_track', 'Counts a play', 'UPDATE track SET plays = plays + 1 WHERE track_id = ${id} RETURNING name',
    aidb.tool_params(aidb.tool_param('id', 'int', 'Its id')), read_only => false);

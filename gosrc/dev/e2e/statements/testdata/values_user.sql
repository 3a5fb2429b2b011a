CREATE EXTENSION citext;
CREATE EXTENSION cube;
CREATE EXTENSION hstore;
CREATE EXTENSION ltree;

CREATE SCHEMA shop;
GRANT USAGE ON SCHEMA shop TO PUBLIC;

CREATE TYPE shop.mood AS ENUM ('glad', 'so, "so"');
CREATE DOMAIN shop.day AS date;
CREATE DOMAIN shop.days AS shop.day[];
CREATE DOMAIN shop.frame AS box;
CREATE TYPE shop.nothing AS ();
CREATE TYPE shop.item AS (id int8, gone money, "Say ""hi""" shop.mood, sold shop.days);
ALTER TYPE shop.item DROP ATTRIBUTE gone;
CREATE TYPE shop.basket AS (items shop.item[], owner citext, weight float8);
CREATE TYPE shop.moodrange AS RANGE (subtype = shop.mood);
CREATE TYPE shop.dayrange AS RANGE (subtype = shop.day);
CREATE TYPE shop.floatrange AS RANGE (subtype = float8);

-- These are read as text.
CREATE DOMAIN shop.path AS ltree;
CREATE TYPE shop.label AS (path shop.path, gone date, shown bool, n int8, price numeric, doc jsonb, moods shop.mood[],
                           keys int2vector, opens timetz, sizes int4range);
ALTER TYPE shop.label DROP ATTRIBUTE gone;
CREATE TYPE shop.tag AS (path ltree);
CREATE TYPE shop.pathrange AS RANGE (subtype = ltree);
CREATE TYPE shop.listrange AS RANGE (subtype = int[]);

-- These are refused.
CREATE TYPE shop.visit AS (path ltree, at timestamptz);
CREATE DOMAIN shop.price AS money;
CREATE TYPE shop.offer AS (path ltree, price shop.price);
CREATE TYPE shop.moneyrange AS RANGE (subtype = money);

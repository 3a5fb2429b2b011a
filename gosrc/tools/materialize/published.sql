-- Whether a publication takes in every new table of schema $1.
SELECT to_json(EXISTS (SELECT FROM pg_publication WHERE puballtables)
               OR EXISTS (SELECT FROM pg_publication_namespace WHERE pnnspid = $1::text::regnamespace))

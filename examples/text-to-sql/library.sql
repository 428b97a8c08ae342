PRAGMA page_size = 512;

CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, year INTEGER);
INSERT INTO books VALUES
    (1, 'The Salt Road', 1998), (2, 'Nine Winters', 2011), (3, 'A Map of Moths', 2019), (4, 'Low Tide', 2004);

CREATE TABLE loans (book_id INTEGER REFERENCES books, member TEXT, returned_on TEXT);
INSERT INTO loans VALUES
    (1, 'Ada', '2026-02-01'), (2, 'Ada', NULL), (2, 'Ben', '2026-01-12'), (3, 'Ada', '2026-03-09'), (3, 'Cyd', NULL);

// What the reader of CSV uses of csv-parse, whose package also has builds for browsers. scripts/bundle.js puts that code
// here in dist/.
export { CsvError, Parser } from 'csv-parse';

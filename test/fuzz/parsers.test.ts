// One file runs them all, since loading the product for each would take longer than its few quick inputs do.
import './files.js';
import './flags.js';
import './queries.js';
import './replies.js';
import './requests.js';
import './stored.js';

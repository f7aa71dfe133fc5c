// What the chunking of text uses of LangChain. scripts/bundle.js puts that code here in dist/.
export { RecursiveCharacterTextSplitter } from '@langchain/textsplitters';

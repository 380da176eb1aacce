// Delete this file once the folder has code.
